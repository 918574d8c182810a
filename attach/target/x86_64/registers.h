#pragma once

#include <cstdint>

// The general registers, by their DWARF numbers.
namespace sampler::attach::x86_64 {

enum : std::uint8_t { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip, count };
constexpr std::uint8_t pc = rip;
constexpr std::uint8_t sp = rsp;
constexpr std::uint8_t fp = rbp;
constexpr std::uint8_t return_address = rip;  // its column in unwind tables
constexpr std::uint64_t callee_saved = 1U << rbx | 1U << rbp | 1U << r12 | 1U << r13 | 1U << r14 | 1U << r15;

inline std::uint64_t without_signature(std::uint64_t address) { return address; }

}  // namespace sampler::attach::x86_64
