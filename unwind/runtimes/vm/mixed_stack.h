#pragma once

#include "unwind/runtimes/function_parts.h"
#include "unwind/runtimes/vm/frame_names.h"

namespace sampler::unwind::vm {

// What one of the VM's own native functions tells.
struct NativeRole {
  bool is_plumbing = false;  // it only runs bytecode, or passes a call on
  Activity activity = Activity::none;
};

// A VM's native code.
struct Machine {
  symbols::Module& module;
  FunctionParts main_loop;
  NativeRole (*role_of)(std::string_view function);
};

// Puts a sample's noted frames among its native ones, once the walk has found those.
class MixedStack {
 public:
  MixedStack(const RuntimeContext& context, Machine machine, FrameNames names)
      : context_(context), machine_(machine), names_(std::move(names)) {}

  void learn(std::span<const std::uint64_t> copies) { names_.learn(copies); }

  // Before each walk.
  void begin(const Cursor& cursor, std::span<const std::uint64_t> notes);
  const NotedThread& thread() const { return thread_; }
  // The next frame of the walk is the VM's compiled code, which keeps the noted frames but not their places.
  void note_compiled_code(const Frames& frames);

  bool passes_main_loop(const Frames& frames) const;
  // Only for a sample that has notes.
  void finish(const Cursor& cursor, Frames& frames, WalkEnd& end);

  // What the VM was doing for the program, as far as its functions have names.
  Activity activity_in(const Frames& frames);

 private:
  struct Placed {
    std::size_t callees = 0;  // how many of the native frames it has called
    Frame frame;
  };
  using Noted = std::span<const NotedFrame>;

  bool is_main_loop(const Frame& frame) const {
    return frame.code == machine_.module.id() && machine_.main_loop.contains(frame.offset);
  }
  NativeRole role_of(const Frame& frame);
  std::optional<std::size_t> find_c_function(const Cursor& cursor, const Frames& frames, const NotedFrame& noted,
                                             std::size_t first, std::size_t end) const;
  void place_call(const Cursor& cursor, const Frames& frames, Noted call, std::size_t first, std::size_t end);
  bool place_from_root(const Cursor& cursor, const Frames& frames);
  void place_from_leaf(const Cursor& cursor, Frames& frames);
  void merge(Frames& frames);

  const RuntimeContext& context_;
  Machine machine_;
  FrameNames names_;
  std::unordered_map<std::uint64_t, NativeRole> roles_;

  // Of the walk that is under way.
  NotedThread thread_;
  std::vector<NotedFrame> noted_;
  std::uint64_t leaf_sp_ = 0;
  std::vector<std::size_t> compiled_;  // indexes of native frames
  std::vector<std::size_t> loops_;
  std::vector<Noted> calls_;    // the frames that each call of the main loop runs, and then any that are older
  std::vector<Placed> placed_;  // root first
};

}  // namespace sampler::unwind::vm
