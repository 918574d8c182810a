#pragma once

#include <set>
#include <unordered_map>

#include "unwind/runtimes/function_parts.h"
#include "unwind/runtimes/python/calls.h"
#include "unwind/runtimes/python/code_names.h"
#include "unwind/runtimes/python/frame_matcher.h"

namespace sampler::unwind::python {

// Puts a sample's Python frames among its native ones, as a walk finds those.
class MixedStack {
 public:
  MixedStack(const RuntimeContext& context, const Layout& layout, symbols::Module& interpreter);

  void learn(std::span<const std::uint64_t> copies) { names_.learn(copies); }

  void begin(const Cursor& cursor, std::span<const std::uint64_t> notes);
  // After each native frame. The walk ends if that was the first of a fiber.
  std::optional<WalkEnd> place_calls(Cursor& cursor, Frames& frames);
  // Only for a sample that has notes.
  void finish(Frames& frames, WalkEnd& end);
  // Drops the interpreter's frames that tell nothing.
  void fold(Frames& frames);

  // Whether the last walk passed a call of the interpreter for which it had no Python frames.
  bool lacks_call() const { return !unread_.empty(); }

  // None if the interpreter's functions have no names.
  std::optional<bool> is_in_collector(const Frames& frames);

 private:
  enum class Role : std::uint8_t { work, plumbing, instruction, collector };

  Role role_of(const Frame& frame);
  std::optional<WalkEnd> end_at_fiber_root(const Frame& frame);
  void add_gap(Frames& frames) const;
  void add_remaining_calls(Frames& frames);
  void place_objects(Frames& frames, WalkEnd& end);

  const RuntimeContext& context_;
  symbols::Module& interpreter_;
  bool has_frame_objects_;
  FunctionParts main_loop_;
  CodeNames names_;
  std::unordered_map<std::uint64_t, Role> roles_;
  std::set<Frame> holders_;  // of calls; the compiler may have moved such a part out of the main loop
  std::set<Frame> fiber_roots_;

  // Of the walk that is under way.
  Calls calls_;
  FrameMatcher objects_;  // in its place before 3.11
  std::uint64_t leaf_sp_ = 0;
  attach::Registers callee_;
  std::size_t placed_ = 0;           // how many frames there were once the last call had been placed
  std::vector<std::size_t> unread_;  // where the main loop is with no call
  bool is_newest_unread_ = false;
};

}  // namespace sampler::unwind::python
