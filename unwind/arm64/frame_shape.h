#pragma once

#include <cstdint>
#include <optional>

#include "symbols/frame_rule.h"

namespace sampler::unwind {

// What a function has done to its frame by the time it reaches an instruction. Distances are bytes below the CFA.
struct FrameShape {
  // The caller's value of a register is in that register, lost, or at this distance.
  static constexpr std::int32_t in_register = 0;
  static constexpr std::int32_t lost = -1;

  std::optional<std::int32_t> sp = 0;
  std::optional<std::int32_t> fp;
  std::int32_t callers_fp = in_register;
  std::int32_t return_address = in_register;

  bool operator==(const FrameShape&) const = default;

  std::optional<symbols::FrameRule> rule() const;
};

// What one instruction does.
struct Effect {
  enum class Flow : std::uint8_t { next, call, branch, jump, leaves, traps };

  Flow flow = Flow::next;
  std::int64_t distance = 0;  // of a branch or jump, in instructions
  FrameShape after;
};

Effect effect_of(std::uint32_t instruction, const FrameShape& before);

}  // namespace sampler::unwind
