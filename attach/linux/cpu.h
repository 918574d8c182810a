#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "attach/file_bytes.h"
#include "attach/process.h"
#include "attach/registers.h"

// What Linux does differently on each CPU. One file for each has all of this.
namespace sampler::attach {

// The system call that a thread was stopped in.
struct StoppedCall {
  long number = -1;  // negative if none
  std::array<std::uint64_t, 6> arguments{};
  std::int64_t result = 0;
};

struct StoppedState {
  Registers registers;
  StoppedCall call;
};

// None if the thread was killed meanwhile, or runs 32-bit code.
std::optional<StoppedState> read_stopped_state(ThreadId thread);

// False where the result of a call has replaced its first argument by the time of the stop.
bool can_repeat_calls();
// Only if `can_repeat_calls`.
void set_call_result(ThreadId thread, std::int64_t result);

std::span<const std::uint8_t> call_argument_registers();

// Those that a perf event copies: the kernel's bits, and our numbers in the same order.
struct EventRegisters {
  std::uint64_t mask = 0;
  std::span<const std::uint8_t> numbers;
};
EventRegisters event_registers();

// Where things lie in the `ucontext` that the kernel leaves for a signal handler.
struct ContextLayout {
  std::size_t sp = 0;
  std::size_t mark = 0;  // of 16 bits that are the same in every one; nothing that is read lies after them
  std::uint16_t mark_value = 0;
};
ContextLayout context_layout();

}  // namespace sampler::attach
