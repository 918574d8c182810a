#include "unwind/arm64/frame_shape.h"

#include <cstdlib>

namespace sampler::unwind {
namespace {

using symbols::ValueRule;
using Flow = Effect::Flow;
namespace reg = attach::reg;

constexpr std::int32_t largest_frame = 1 << 26;

std::uint32_t bits(std::uint32_t instruction, int lowest, int count) {
  return instruction >> lowest & ((1U << count) - 1);
}

std::int32_t signed_bits(std::uint32_t instruction, int lowest, int count) {
  return static_cast<std::int32_t>(instruction << (32 - lowest - count)) >> (32 - count);
}

std::optional<std::int32_t> lowered(std::optional<std::int32_t> distance, std::int32_t bytes) {
  return distance && std::abs(*distance + bytes) < largest_frame ? std::optional(*distance + bytes) : std::nullopt;
}

std::int32_t* place_of(FrameShape& shape, unsigned number) {
  return number == reg::fp ? &shape.callers_fp : number == reg::lr ? &shape.return_address : nullptr;
}

void overwrite(FrameShape& shape, unsigned number) {
  if (std::int32_t* place = place_of(shape, number); place != nullptr && *place == FrameShape::in_register)
    *place = FrameShape::lost;
  if (number == reg::fp) shape.fp.reset();
}

void transfer(FrameShape& shape, unsigned number, bool is_load, std::optional<std::int32_t> slot) {
  std::int32_t* place = place_of(shape, number);
  if (place == nullptr) return;
  if (!is_load) {
    if (*place == FrameShape::in_register && slot > 0) *place = *slot;
    return;
  }
  const bool restores = *place > 0 && (!slot || slot == *place);
  overwrite(shape, number);
  if (restores && (slot || !shape.sp)) *place = FrameShape::in_register;
}

// Of one register or a pair, with an immediate offset. Only general registers of 64 bits are followed.
bool access_stack(std::uint32_t instruction, FrameShape& shape) {
  const bool is_pair = (instruction & 0x3a00'0000) == 0x2800'0000;
  const bool is_scaled = (instruction & 0x3b00'0000) == 0x3900'0000;
  if ((!is_pair && !is_scaled && (instruction & 0x3b20'0000) != 0x3800'0000) || bits(instruction, 5, 5) != reg::sp)
    return false;
  const bool is_vector = bits(instruction, 26, 1) != 0;
  const std::uint32_t size = bits(instruction, 30, 2);
  const std::int32_t offset = is_pair     ? signed_bits(instruction, 15, 7) * (4 << (is_vector ? size : size / 2))
                              : is_scaled ? static_cast<std::int32_t>(bits(instruction, 10, 12) << size)
                                          : signed_bits(instruction, 12, 9);
  enum Indexing { afterwards = 1, beforehand = 3 };
  const std::uint32_t indexing = is_scaled ? 0 : bits(instruction, is_pair ? 23 : 10, 2);
  const auto slot = lowered(shape.sp, indexing == afterwards ? 0 : -offset);
  if (!is_vector) {
    const bool is_load = bits(instruction, 22, is_pair ? 1 : 2) != 0;
    transfer(shape, bits(instruction, 0, 5), is_load, slot);
    if (is_pair) transfer(shape, bits(instruction, 10, 5), is_load, lowered(slot, -8));
  }
  if (indexing == afterwards || indexing == beforehand) shape.sp = lowered(shape.sp, -offset);
  return true;
}

void compute(std::uint32_t instruction, FrameShape& shape) {
  const unsigned to = bits(instruction, 0, 5);
  const unsigned from = bits(instruction, 5, 5);
  if ((instruction & 0xbf80'0000) == 0x9100'0000) {  // add or sub of a constant
    const auto amount = static_cast<std::int32_t>(bits(instruction, 10, 12) << 12 * bits(instruction, 22, 1));
    const auto result = lowered(from == reg::sp   ? shape.sp
                                : from == reg::fp ? shape.fp
                                                  : std::nullopt,
                                bits(instruction, 30, 1) != 0 ? amount : -amount);
    overwrite(shape, to);
    if (to == reg::sp) shape.sp = result;
    if (to == reg::fp) shape.fp = result;
    return;
  }
  // Elsewhere 31 is the zero register. These are add or sub of a register, `and` with a constant, and `addvl`.
  const bool may_write_sp = (instruction & 0xbfe0'0000) == 0x8b20'0000 ||
                            (instruction & 0xff80'0000) == 0x9200'0000 ||
                            (instruction & 0xffa0'f800) == 0x0420'5000;
  if (to == reg::sp && may_write_sp) shape.sp.reset();
  const bool is_store = (instruction & 0x0a40'0000) == 0x0800'0000 && bits(instruction, 27, 3) >= 5;
  if (!is_store && bits(instruction, 26, 1) == 0) overwrite(shape, to);
}

}  // namespace

Effect effect_of(std::uint32_t instruction, const FrameShape& before) {
  Effect effect = {Flow::next, 0, before};
  const auto is = [&](std::uint32_t mask, std::uint32_t value) { return (instruction & mask) == value; };
  if (is(0xfc00'0000, 0x9400'0000) || is(0xfeff'f000, 0xd63f'0000)) {
    effect.flow = Flow::call;
    overwrite(effect.after, reg::lr);
  } else if (is(0xfc00'0000, 0x1400'0000)) {
    effect = {Flow::jump, signed_bits(instruction, 0, 26), before};
  } else if (is(0xff00'0000, 0x5400'0000) || is(0x7e00'0000, 0x3400'0000)) {
    effect = {Flow::branch, signed_bits(instruction, 5, 19), before};
  } else if (is(0x7e00'0000, 0x3600'0000)) {
    effect = {Flow::branch, signed_bits(instruction, 5, 14), before};
  } else if (is(0xfe00'0000, 0xd600'0000)) {
    effect.flow = Flow::leaves;
  } else if (is(0xffe0'0000, 0xd420'0000) || is(0xffff'0000, 0)) {
    effect.flow = Flow::traps;
  } else if (!access_stack(instruction, effect.after)) {
    compute(instruction, effect.after);
  }
  return effect;
}

std::optional<symbols::FrameRule> FrameShape::rule() const {
  if (return_address == lost || (!sp && !fp)) return std::nullopt;
  const auto at = [](std::int32_t distance) { return ValueRule{ValueRule::Kind::at_cfa, 0, -distance}; };
  symbols::FrameRule made = {
      {ValueRule::Kind::is_register, sp ? reg::sp : reg::fp, sp ? *sp : *fp},
      return_address > 0 ? at(return_address) : ValueRule{ValueRule::Kind::is_register, reg::lr}};
  made.preserved = callers_fp == lost ? 0 : 1U << reg::fp;
  if (callers_fp > 0) made.saved.push_back({reg::fp, at(callers_fp)});
  return made;
}

}  // namespace sampler::unwind
