#include "attach/linux/kernel/cpu.h"

#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/reg.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

#include <cerrno>
#include <cstddef>

#include "attach/base/byte_reader.h"

namespace sampler::attach {
namespace {

constexpr std::uint16_t code_segment_64 = 0x33;
constexpr std::uint64_t resume_flag = 1U << 16;  // the CPU sets it on a fault, and inside `rep movs`
constexpr std::uint64_t kernel_context_size = 304;

// On its way out of a call, a thread can stop again after the kernel has set it back to repeat the call, or has
// pointed it at a signal handler. rax is then no result.
bool has_left_call(ThreadId thread, const user_regs_struct& saved) {
  constexpr std::uint16_t syscall_instruction = 0x050f;
  if (saved.rax == 0 && saved.rdx == saved.rsp + 8 && saved.rsi == saved.rdx + kernel_context_size) return true;
  return (saved.rax == saved.orig_rax || saved.rax == SYS_restart_syscall) &&
         static_cast<std::uint16_t>(::ptrace(PTRACE_PEEKTEXT, thread, saved.rip, nullptr)) == syscall_instruction;
}

}  // namespace

std::optional<StoppedState> read_stopped_state(ThreadId thread) {
  user_regs_struct saved = {};
  if (::ptrace(PTRACE_GETREGS, thread, nullptr, &saved) != 0 || saved.cs != code_segment_64) return std::nullopt;
  StoppedState state = {{},
                        {has_left_call(thread, saved) ? -1 : static_cast<long>(saved.orig_rax),
                         {saved.rdi, saved.rsi, saved.rdx, saved.r10, saved.r8, saved.r9},
                         static_cast<std::int64_t>(saved.rax)},
                        saved.fs_base,
                        (saved.eflags & resume_flag) != 0};
  unsigned number = 0;
  for (const std::uint64_t value :
       {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi, saved.rbp, saved.rsp, saved.r8, saved.r9,
        saved.r10, saved.r11, saved.r12, saved.r13, saved.r14, saved.r15, saved.rip}) {
    state.registers.set(number++, value);
  }
  return state;
}

bool can_repeat_calls() { return true; }

bool set_call_result(ThreadId thread, std::int64_t result) {
  return ::ptrace(PTRACE_POKEUSER, thread, offsetof(user_regs_struct, rax), result) == 0;
}

// One that is in `restart_syscall` already has shown that it may be.
bool will_call_restart(const StoppedCall& call, bool /*is_timed_wait*/) {
  return call.number >= 0 && call.number != SYS_restart_syscall && call.result == restart_through_call;
}

void avoid_restart_call(ThreadId thread) { set_call_result(thread, restart_unless_handled); }

std::uint32_t audit_architecture() { return AUDIT_ARCH_X86_64; }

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

unsigned slot_of_saved_register(unsigned number) {
  static constexpr std::array<unsigned, reg::count> slots = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8,
                                                             R9,  R10, R11, R12, R13, R14, R15, RIP};
  return slots.at(number);
}

bool repair_event_snapshot(Snapshot& snapshot, std::uint64_t& signal_return) {
  struct ContextStart {
    std::uint64_t flags = 0;
    std::uint64_t link = 0;
    stack_t side_stack{};
    std::array<std::uint64_t, NGREG> saved{};
  };
  constexpr std::uint64_t call_size = 2;
  Registers& registers = snapshot.registers;
  const auto value = [&](unsigned number) { return registers.get(number).value_or(0); };
  // A handler gets its arguments, then its pc, and last its sp, which is just below the context.
  const bool has_handler_arguments =
      value(reg::rax) == 0 && value(reg::rdi) - 1 < 64 && value(reg::rsi) == value(reg::rdx) + kernel_context_size;
  if (has_handler_arguments && value(reg::rdx) - registers.sp() > 4096) return false;

  // Inside `rt_sigreturn`, pc is past the end of the function. rcx and rax are put back before sp is.
  const bool is_in_call =
      value(reg::rax) == static_cast<std::uint64_t>(-ENOSYS) && value(reg::rcx) == registers.pc();
  const Bytes stack = snapshot.stack.front().bytes;
  const bool is_at_context = ByteReader(stack, context_layout().mark).read<std::uint16_t>() == code_segment_64;
  if (!is_in_call) {
    // A thread's first sample there comes before `signal_return` is known.
    const auto context = ByteReader(stack).read<ContextStart>();
    const auto has_back = [&](unsigned number, int slot) { return value(number) == context.saved[slot]; };
    const bool is_half_back = snapshot.in_kernel && is_at_context && context.flags < 8 && context.link == 0 &&
                              (has_back(reg::rcx, REG_RCX) || has_back(reg::rax, REG_RAX));
    return !is_half_back && registers.pc() != signal_return;
  }
  if (!is_at_context) return true;
  signal_return = registers.pc();
  registers.set(reg::pc, signal_return - call_size);
  return true;
}

ContextLayout context_layout() {
  const auto saved = [](std::size_t number) { return offsetof(ucontext_t, uc_mcontext) + number * sizeof(greg_t); };
  return {saved(REG_RSP), saved(REG_CSGSFS), code_segment_64};
}

}  // namespace sampler::attach
