#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "attach/base/file_bytes.h"
#include "symbols/frame_rule.h"
#include "unwind/x86_64/frame_copies.h"

namespace sampler::unwind {

// What a function has done to its frame by the time it reaches an instruction. Distances are bytes below the CFA.
struct FrameShape {
  static constexpr std::int32_t at_entry = 8;

  // The caller's value of a register is in that register, lost, or at this distance.
  static constexpr std::int32_t in_register = 0;
  static constexpr std::int32_t lost = -1;

  std::optional<std::int32_t> sp = at_entry;
  std::optional<std::int32_t> fp;
  std::array<std::int32_t, 6> callee_saved{};  // rbp, rbx, r12 to r15
  bool is_outermost = false;                   // it cleared rbp without saving it, which is the ABI's mark
  FrameCopies copies;

  // Of the frame itself, whatever points into it.
  bool operator==(const FrameShape& other) const {
    return sp == other.sp && fp == other.fp && callee_saved == other.callee_saved &&
           is_outermost == other.is_outermost;
  }

  // What holds whichever of two ways the instruction was reached.
  FrameShape common_with(const FrameShape& other) const;

  std::optional<symbols::FrameRule> rule() const;
  // Also by way of `copies`, which holds only if callees keep to the ABI.
  std::optional<symbols::FrameRule> native_rule() const;
};

// What one instruction does.
struct Effect {
  enum class Flow : std::uint8_t { next, padding, call, branch, jump, computed_jump, returns, ends };

  std::uint64_t end = 0;
  Flow flow = Flow::next;
  std::optional<std::uint64_t> target;
  FrameShape after;
};

// As much of an instruction as can matter to a frame.
struct DecodedInstruction;

Effect effect_of(const DecodedInstruction& instruction, const FrameShape& before);

class InstructionDecoder {
 public:
  InstructionDecoder();
  InstructionDecoder(const InstructionDecoder&) = delete;
  InstructionDecoder& operator=(const InstructionDecoder&) = delete;
  ~InstructionDecoder();

  // Both give none if `code` does not start with an instruction.
  std::shared_ptr<const DecodedInstruction> read(attach::Bytes code, std::uint64_t address);
  std::optional<Effect> decode(attach::Bytes code, std::uint64_t address, const FrameShape& before);

 private:
  struct Capstone;
  std::unique_ptr<Capstone> capstone_;
};

}  // namespace sampler::unwind
