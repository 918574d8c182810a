#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace sampler::attach {

// The general registers of x86-64, by their DWARF numbers.
namespace reg {
enum : std::uint8_t { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip, count };
constexpr std::uint8_t pc = rip;
constexpr std::uint8_t sp = rsp;
constexpr std::uint8_t fp = rbp;
constexpr std::uint32_t callee_saved = 1U << rbx | 1U << rbp | 1U << r12 | 1U << r13 | 1U << r14 | 1U << r15;
}  // namespace reg

// Register values, each of which may be unknown: a blocked thread shows only a few, and a call destroys others.
class Registers {
 public:
  bool has(std::uint64_t number) const { return number < reg::count && (valid_ >> number & 1U) != 0; }
  std::optional<std::uint64_t> get(std::uint64_t number) const {
    return has(number) ? std::optional(values_[number]) : std::nullopt;
  }
  void set(unsigned number, std::uint64_t value) {
    values_[number] = value;
    valid_ |= 1U << number;
  }
  void forget(unsigned number) { valid_ &= ~(1U << number); }
  void keep_only(std::uint32_t mask) { valid_ &= mask; }

  std::uint64_t pc() const { return values_[reg::pc]; }
  std::uint64_t sp() const { return values_[reg::sp]; }

 private:
  std::array<std::uint64_t, reg::count> values_{};
  std::uint32_t valid_ = 0;
};

}  // namespace sampler::attach
