#pragma once

#include <cstdint>

// The general registers, by their DWARF numbers.
namespace sampler::attach::arm64 {

enum : std::uint8_t { x0, x8 = 8, x19 = 19, fp = 29, lr, sp, pc, count };
constexpr std::uint8_t return_address = lr;  // its column in unwind tables
constexpr std::uint64_t callee_saved = (std::uint64_t{1} << lr) - (std::uint64_t{1} << x19);

// Pointer authentication signs a saved return address in its upper bits. Which bits is the same for all processes,
// so this CPU can clear them itself: the instruction is `xpaclri`, which one without the feature ignores.
inline std::uint64_t without_signature(std::uint64_t address) {
  __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
  return address;
}

}  // namespace sampler::attach::arm64
