#pragma once

#include <array>
#include <cstdint>
#include <optional>

// Windows' unwind data is read on every CPU, and speaks of these.
#include "attach/target/x86_64/registers.h"
#ifdef __aarch64__
#include "attach/target/arm64/registers.h"
#endif

namespace sampler::attach {

#ifdef __aarch64__
namespace reg = arm64;
#else
namespace reg = x86_64;
#endif

// Register values, each of which may be unknown: a blocked thread shows only a few, and a call destroys others.
class Registers {
 public:
  bool has(std::uint64_t number) const { return number < reg::count && (valid_ >> number & 1U) != 0; }
  std::optional<std::uint64_t> get(std::uint64_t number) const {
    return has(number) ? std::optional(values_[number]) : std::nullopt;
  }
  void set(unsigned number, std::uint64_t value) {
    values_[number] = value;
    valid_ |= std::uint64_t{1} << number;
  }
  void forget(unsigned number) { valid_ &= ~(std::uint64_t{1} << number); }
  void keep_only(std::uint64_t mask) { valid_ &= mask; }

  std::uint64_t pc() const { return values_[reg::pc]; }
  std::uint64_t sp() const { return values_[reg::sp]; }

 private:
  std::array<std::uint64_t, reg::count> values_{};
  std::uint64_t valid_ = 0;
};

}  // namespace sampler::attach
