#include "attach/linux/cpu.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "attach/linux/linux_process.h"
#include "attach/linux/system_calls.h"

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
  constexpr std::int64_t will_be_repeated = -512;  // ERESTARTSYS
  const auto number = static_cast<long>(saved.regs[reg::x8]);
  if (number < 0 || call_traits(number).name == unlisted_call) return;
  std::array<std::uint32_t, 2> around{};
  read_thread_memory(thread, saved.pc - sizeof svc,
                     {reinterpret_cast<std::uint8_t*>(around.data()), sizeof around});
  if (around[0] != svc && around[1] != svc) return;
  state.call = {number, {}, around[0] == svc ? static_cast<std::int64_t>(saved.regs[0]) : will_be_repeated};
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
  return state;
}

bool can_repeat_calls() { return false; }

void set_call_result(ThreadId /*thread*/, std::int64_t /*result*/) {}

std::span<const std::uint8_t> call_argument_registers() { return std::span(all_numbers).first(6); }

EventRegisters event_registers() { return {(std::uint64_t{1} << reg::count) - 1, all_numbers}; }

// The floating-point registers come next, in a record that starts with a constant.
ContextLayout context_layout() {
  return {offsetof(ucontext_t, uc_mcontext.sp), offsetof(ucontext_t, uc_mcontext.__reserved), 0x8001};
}

}  // namespace sampler::attach
