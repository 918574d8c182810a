#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "attach/base/file_bytes.h"
#include "attach/target/process.h"
#include "attach/target/registers.h"
#include "attach/target/snapshot.h"

// What Linux does differently on each CPU. One file for each has all of this.
namespace sampler::attach {

// The system call that a thread was stopped in.
struct StoppedCall {
  long number = -1;  // negative if none
  std::array<std::uint64_t, 6> arguments{};
  std::int64_t result = 0;
};

// The kernel's own results, which make it repeat a call on the way back to the program.
constexpr std::int64_t restart_if_allowed = -512;      // ERESTARTSYS
constexpr std::int64_t restart_always = -513;          // ERESTARTNOINTR
constexpr std::int64_t restart_unless_handled = -514;  // ERESTARTNOHAND: EINTR only if a signal handler runs
constexpr std::int64_t restart_through_call = -516;    // ERESTART_RESTARTBLOCK: by way of `restart_syscall`

constexpr bool asks_for_restart(std::int64_t result) {
  return result <= restart_if_allowed && result >= restart_through_call;
}

struct StoppedState {
  Registers registers;
  StoppedCall call;
  std::uint64_t thread_pointer = 0;
  bool may_be_in_fault = true;  // the kernel may have been serving a page fault when the stop came
};

// None if the thread was killed meanwhile, or runs 32-bit code.
std::optional<StoppedState> read_stopped_state(ThreadId thread);

// False where the result of a call has replaced its first argument by the time of the stop.
bool can_repeat_calls();
// False if the thread is held no more. Only if `can_repeat_calls`.
bool set_call_result(ThreadId thread, std::int64_t result);

// Whether the thread will go on with `restart_syscall`. Not every CPU shows that in the result, so the caller says
// whether the call is a timed wait of the kind that does.
bool will_call_restart(const StoppedCall& call, bool is_timed_wait);
// Has it make its own call again instead, or, unless `can_repeat_calls`, see EINTR.
void avoid_restart_call(ThreadId thread);

// As a seccomp filter knows it.
std::uint32_t audit_architecture();

std::span<const std::uint8_t> call_argument_registers();

// Those that a perf event copies: the kernel's bits, and our numbers in the same order.
struct EventRegisters {
  std::uint64_t mask = 0;
  std::span<const std::uint8_t> numbers;
};
EventRegisters event_registers();

// Where the kernel saves one of those when it interrupts a thread, in words from the start of its `pt_regs`.
unsigned slot_of_saved_register(unsigned number);

// An event that comes while the kernel enters or leaves a signal handler can find the registers half changed.
// False if the snapshot is of no use. `signal_return` is what it has learned from earlier ones; 0 at first.
bool repair_event_snapshot(Snapshot& snapshot, std::uint64_t& signal_return);

// Where things lie in the `ucontext` that the kernel leaves for a signal handler.
struct ContextLayout {
  std::size_t sp = 0;
  std::size_t mark = 0;  // of 16 bits that are the same in every one; nothing that is read lies after them
  std::uint16_t mark_value = 0;
};
ContextLayout context_layout();

}  // namespace sampler::attach
