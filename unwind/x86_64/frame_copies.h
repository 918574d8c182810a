#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "symbols/frame_rule.h"

namespace sampler::unwind {

// Where a function keeps addresses in its own frame, other than in sp and rbp. Assembly that realigns its stack
// finds its way back by one of these. Distances are bytes below the CFA, and registers go by their DWARF numbers.
class FrameCopies {
 public:
  std::optional<std::int32_t> in_register(std::uint8_t number) const;
  void set_register(std::uint8_t number, std::optional<std::int32_t> distance);
  // After a call.
  void keep_callee_saved();

  // One place on the stack is followed, by how far it is above sp.
  std::optional<std::int32_t> in_slot(std::int64_t above_sp) const;
  void write_stack(std::int64_t above_sp, std::int64_t size, std::optional<std::int32_t> distance);
  // None if it is not known by how much.
  void lower_sp(std::optional<std::int64_t> by);

  FrameCopies common_with(const FrameCopies& other) const;
  bool operator==(const FrameCopies&) const = default;

  std::optional<symbols::ValueRule> cfa() const;

 private:
  static constexpr std::size_t register_count = 16;

  struct Slot {
    std::int32_t above_sp = 0;
    std::int32_t distance = 0;

    bool operator==(const Slot&) const = default;
  };

  std::array<std::uint16_t, register_count> registers_{};  // one more than the distance; 0 for none
  std::optional<Slot> slot_;
};

}  // namespace sampler::unwind
