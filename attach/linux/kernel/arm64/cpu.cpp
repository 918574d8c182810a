#include "attach/linux/kernel/cpu.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <numeric>

#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

constexpr auto all_numbers = [] {
  std::array<std::uint8_t, reg::count> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

// The kernel has forgotten the call by now, so the instructions around pc must show it. If the call is to be
// repeated, pc is back at its `svc`.
void find_call(ThreadId thread, const user_regs_struct& saved, StoppedState& state) {
  constexpr std::uint32_t svc = 0xd400'0001;
  constexpr long highest_call = 1023;
  const auto number = static_cast<long>(saved.regs[reg::x8]);
  if (number < 0 || number > highest_call) return;
  std::array<std::uint32_t, 2> around{};
  read_thread_memory(thread, saved.pc - sizeof svc,
                     {reinterpret_cast<std::uint8_t*>(around.data()), sizeof around});
  if (around[0] != svc && around[1] != svc) return;
  state.call = {number, {}, around[0] == svc ? static_cast<std::int64_t>(saved.regs[0]) : restart_if_allowed};
  std::copy_n(std::begin(saved.regs), state.call.arguments.size(), state.call.arguments.begin());
  // As the thread showed it while it was blocked.
  if (around[0] != svc) state.registers.set(reg::pc, saved.pc + sizeof svc);
}

}  // namespace

std::optional<StoppedState> read_stopped_state(ThreadId thread) {
  user_regs_struct saved = {};
  iovec room = {&saved, sizeof saved};
  if (::ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room) != 0 || room.iov_len != sizeof saved)
    return std::nullopt;
  StoppedState state;
  for (unsigned number = 0; number < reg::sp; ++number) state.registers.set(number, saved.regs[number]);
  state.registers.set(reg::sp, saved.sp);
  state.registers.set(reg::pc, saved.pc);
  find_call(thread, saved, state);
  room = {&state.thread_pointer, sizeof state.thread_pointer};
  ::ptrace(PTRACE_GETREGSET, thread, NT_ARM_TLS, &room);
  return state;
}

bool can_repeat_calls() { return false; }

bool set_call_result(ThreadId /*thread*/, std::int64_t /*result*/) { return false; }

bool will_call_restart(const StoppedCall& call, bool is_timed_wait) {
  return call.result == restart_if_allowed && is_timed_wait;
}

// The kernel restarts nothing once pc has moved.
void avoid_restart_call(ThreadId thread) {
  user_regs_struct saved = {};
  iovec room = {&saved, sizeof saved};
  if (::ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room) != 0) return;
  saved.pc += sizeof(std::uint32_t);
  saved.regs[0] = static_cast<std::uint64_t>(-EINTR);
  ::ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &room);
}

std::uint32_t audit_architecture() { return AUDIT_ARCH_AARCH64; }

std::span<const std::uint8_t> call_argument_registers() { return std::span(all_numbers).first(6); }

EventRegisters event_registers() { return {(std::uint64_t{1} << reg::count) - 1, all_numbers}; }

unsigned slot_of_saved_register(unsigned number) { return number; }

bool repair_event_snapshot(Snapshot& /*snapshot*/, std::uint64_t& /*signal_return*/) { return true; }

// The floating-point registers come next, in a record that starts with a constant.
ContextLayout context_layout() {
  return {offsetof(ucontext_t, uc_mcontext.sp), offsetof(ucontext_t, uc_mcontext.__reserved), 0x8001};
}

}  // namespace sampler::attach
