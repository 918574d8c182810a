#include "unwind/x86_64/frame_copies.h"

#include <cstring>
#include <set>

namespace sampler::unwind {
namespace {

using symbols::ValueRule;

constexpr std::int64_t slot_size = 8;
constexpr std::int64_t farthest_slot = 1 << 20;

bool is_callee_saved(std::size_t number) { return (attach::reg::callee_saved >> number & 1U) != 0; }

// The word at `above_sp`, plus `distance`. A rule only points to its expression, so each is kept for good.
std::optional<ValueRule> through_slot(std::int32_t above_sp, std::int32_t distance) {
  constexpr std::size_t most_kept = 10'000;
  // DW_OP_breg7 0; DW_OP_const4s; DW_OP_plus; DW_OP_deref; DW_OP_const4s; DW_OP_plus
  std::array<std::uint8_t, 15> expression = {0x77, 0, 0x0d, 0, 0, 0, 0, 0x22, 0x06, 0x0d, 0, 0, 0, 0, 0x22};
  std::memcpy(&expression[3], &above_sp, sizeof above_sp);
  std::memcpy(&expression[10], &distance, sizeof distance);
  thread_local std::set<decltype(expression)> kept;
  if (kept.size() == most_kept && !kept.contains(expression)) return std::nullopt;
  return ValueRule{ValueRule::Kind::is_expression, 0, 0, *kept.insert(expression).first};
}

}  // namespace

std::optional<std::int32_t> FrameCopies::in_register(std::uint8_t number) const {
  return registers_[number] != 0 ? std::optional(registers_[number] - 1) : std::nullopt;
}

void FrameCopies::set_register(std::uint8_t number, std::optional<std::int32_t> distance) {
  registers_[number] = distance && *distance < UINT16_MAX ? static_cast<std::uint16_t>(*distance + 1) : 0;
}

void FrameCopies::keep_callee_saved() {
  for (std::size_t number = 0; number < register_count; ++number) {
    if (!is_callee_saved(number)) registers_[number] = 0;
  }
  if (slot_ && slot_->above_sp < 0) slot_.reset();
}

std::optional<std::int32_t> FrameCopies::in_slot(std::int64_t above_sp) const {
  return slot_ && slot_->above_sp == above_sp ? std::optional(slot_->distance) : std::nullopt;
}

void FrameCopies::write_stack(std::int64_t above_sp, std::int64_t size, std::optional<std::int32_t> distance) {
  if (slot_ && above_sp < slot_->above_sp + slot_size && slot_->above_sp < above_sp + size) slot_.reset();
  // The saved sp is nearer to the CFA than any address of a variable.
  if (distance && std::abs(above_sp) < farthest_slot && (!slot_ || *distance < slot_->distance))
    slot_ = {static_cast<std::int32_t>(above_sp), *distance};
}

void FrameCopies::lower_sp(std::optional<std::int64_t> by) {
  if (slot_ && by && std::abs(slot_->above_sp + *by) < farthest_slot) {
    slot_->above_sp += static_cast<std::int32_t>(*by);
  } else {
    slot_.reset();
  }
}

FrameCopies FrameCopies::common_with(const FrameCopies& other) const {
  FrameCopies common = *this;
  for (std::size_t number = 0; number < register_count; ++number) {
    if (registers_[number] != other.registers_[number]) common.registers_[number] = 0;
  }
  if (slot_ != other.slot_) common.slot_.reset();
  return common;
}

// In the order of what a walk is most likely to have.
std::optional<ValueRule> FrameCopies::cfa() const {
  if (slot_ && slot_->above_sp >= 0) return through_slot(slot_->above_sp, slot_->distance);
  for (const bool survives_calls : {true, false}) {
    for (std::uint8_t number = 0; number < register_count; ++number) {
      const auto distance = in_register(number);
      if (distance && is_callee_saved(number) == survives_calls)
        return ValueRule{ValueRule::Kind::is_register, number, *distance};
    }
  }
  return std::nullopt;
}

}  // namespace sampler::unwind
