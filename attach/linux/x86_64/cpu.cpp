#include "attach/linux/cpu.h"

#include <sys/ptrace.h>
#include <sys/user.h>
#include <ucontext.h>

#include <cstddef>

namespace sampler::attach {
namespace {

constexpr std::uint16_t code_segment_64 = 0x33;

}  // namespace

std::optional<StoppedState> read_stopped_state(ThreadId thread) {
  user_regs_struct saved = {};
  if (::ptrace(PTRACE_GETREGS, thread, nullptr, &saved) != 0 || saved.cs != code_segment_64) return std::nullopt;
  StoppedState state = {{},
                        {static_cast<long>(saved.orig_rax),
                         {saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9},
                         static_cast<std::int64_t>(saved.rax)}};
  unsigned number = 0;
  for (const std::uint64_t value :
       {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi, saved.rbp, saved.rsp, saved.r8, saved.r9,
        saved.r10, saved.r11, saved.r12, saved.r13, saved.r14, saved.r15, saved.rip}) {
    state.registers.set(number++, value);
  }
  return state;
}

bool can_repeat_calls() { return true; }

void set_call_result(ThreadId thread, std::int64_t result) {
  ::ptrace(PTRACE_POKEUSER, thread, offsetof(user_regs_struct, rax), result);
}

std::span<const std::uint8_t> call_argument_registers() {
  static constexpr std::array<std::uint8_t, 6> numbers = {reg::rdi, reg::rsi, reg::rdx, reg::r10, reg::r8, reg::r9};
  return numbers;
}

// Between the two groups the kernel has the flags and the segment registers.
EventRegisters event_registers() {
  static constexpr std::array<std::uint8_t, reg::count> numbers = {
      reg::rax, reg::rbx, reg::rcx, reg::rdx, reg::rsi, reg::rdi, reg::rbp, reg::rsp, reg::rip,
      reg::r8,  reg::r9,  reg::r10, reg::r11, reg::r12, reg::r13, reg::r14, reg::r15};
  return {0xff01ff, numbers};
}

ContextLayout context_layout() {
  const auto saved = [](std::size_t number) { return offsetof(ucontext_t, uc_mcontext) + number * sizeof(greg_t); };
  return {saved(REG_RSP), saved(REG_CSGSFS), code_segment_64};
}

}  // namespace sampler::attach
