#pragma once

#include <array>
#include <optional>

#include "attach/target/registers.h"
#include "symbols/frame_rule.h"
#include "unwind/frame.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind {

// Replaces `registers` by the caller's. If there is no caller, or none can be found, says why and changes nothing.
std::optional<WalkEnd> step(const symbols::FrameRule& rule, attach::Registers& registers, StackReader& stack);

// The rule of nearly every frame, in one cache line: the CFA is a register plus a constant, and all that was saved
// lies just below it.
struct PlainRule {
  struct Slot {
    std::uint8_t number = 0;
    std::uint16_t depth = 0;
  };

  std::uint64_t preserved = 0;
  std::int32_t cfa_offset = 0;
  std::uint8_t cfa_register = 0;
  std::uint8_t count = 0;
  std::uint16_t return_depth = 0;
  std::uint16_t deepest = 0;
  std::array<Slot, 11> saved{};

  static std::optional<PlainRule> from(const symbols::FrameRule& rule);

  // Does what `step` would, if that is to go up the stack. Else it changes nothing, and `step` must decide.
  bool try_step(attach::Registers& registers, StackReader& stack) const {
    if (!registers.has(cfa_register)) return false;
    const std::uint64_t cfa = *registers.get(cfa_register) + cfa_offset;
    const std::uint8_t* end = cfa > registers.sp() ? stack.end_of(cfa - deepest, deepest) : nullptr;
    if (end == nullptr) return false;
    const auto word_at = [&](std::uint16_t depth) {
      std::uint64_t value = 0;
      std::memcpy(&value, end - depth, sizeof value);
      return value;
    };
    registers.keep_only(preserved);
    registers.set(attach::reg::sp, cfa);
    registers.set(attach::reg::pc, attach::reg::without_signature(word_at(return_depth)));
    for (std::size_t index = 0; index < count; ++index)
      registers.set(saved[index].number, word_at(saved[index].depth));
    return true;
  }
};

}  // namespace sampler::unwind
