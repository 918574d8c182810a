#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "symbols/module.h"
#include "unwind/code_rules.h"
#include "unwind/frame.h"
#include "unwind/go_frames.h"
#include "unwind/step.h"

namespace sampler::unwind {

// What the walk needs to know of one place in a module.
struct Place {
  // What it means to find the address after this place on a stack.
  enum class Return : std::uint8_t {
    invalid,
    after_call,
    planted,  // by the kernel, `makecontext` or Go, and so the start of a function
  };

  std::optional<symbols::FrameRule> rule;
  std::optional<symbols::FrameRule> rule_if_interrupted;  // where that differs
  Return as_return = Return::invalid;
  bool rule_is_derived = false;  // from the instructions, not from a table
  bool ends_walk = false;        // no caller can be trusted, by whatever means it is found
  bool is_root_as_caller = false;
  bool is_used = false;                      // since the last `forget_unused`
  std::optional<PlainRule> as_plain_caller;  // if `rule` is all that there is to a frame that returns here

  // Only in a module that Go has built.
  std::uint64_t go_function = 0;  // where it starts
  GoRole go_role = GoRole::ordinary;
  bool has_go_frame_pointer = false;  // the function has set its own
};

// Works out each place once. It holds for every process and moment, as its keys are not addresses.
class RuleCache {
 public:
  // Valid until `trim`.
  const Place& at(symbols::Module& module, std::uint64_t offset);

  // The same, if it was asked for lately.
  const Place* recent(const Frame& frame) const {
    const Recent& slot = recent_[FrameHash()(frame) % recent_count];
    return slot.frame == frame ? slot.place : nullptr;
  }

  // How far the frame pointer is above sp at this place, if its function has one and a frame of fixed size.
  std::optional<std::uint64_t> frame_size(symbols::Module& module, std::uint64_t offset);

  // Whether the unwind tables and the instructions put the frame's end in the same place.
  bool is_confirmed(symbols::Module& module, std::uint64_t offset);

  // See `find_go_calls`. Valid until `trim`.
  const std::vector<std::uint64_t>& go_calls(const symbols::Module& module, symbols::AddressRange range,
                                             std::uint64_t callee, std::optional<std::uint64_t> closure);

  std::size_t size() const { return places_.size(); }

  // Keeps memory bounded. Call it between walks.
  void trim();

  // Forgets the places that no walk has passed since the last call. Call it between walks.
  void forget_unused();

 private:
  struct Recent {
    Frame frame;
    const Place* place = nullptr;
  };
  static constexpr std::size_t recent_count = 8192;

  Place examine(symbols::Module& module, std::uint64_t offset);
  std::optional<symbols::FrameRule> derive_rule(symbols::Module& module, std::uint64_t offset);
  const CodeRules& rules_of(symbols::Module& module, symbols::AddressRange range, CodeRules::Extent extent);

  std::unordered_map<Frame, Place, FrameHash> places_;
  std::vector<Recent> recent_ = std::vector<Recent>(recent_count);
  std::map<Frame, CodeRules> derived_;  // by the start of their code
  std::size_t derived_instructions_ = 0;
  std::map<std::array<std::uint64_t, 5>, std::vector<std::uint64_t>> go_calls_;  // by what was asked
};

}  // namespace sampler::unwind
