#pragma once

#include <cstdint>
#include <optional>

#include "attach/base/file_bytes.h"
#include "symbols/frame_rule.h"

// What a few bytes of code tell about a frame. One file for each CPU has all of this.
namespace sampler::unwind {

constexpr std::size_t longest_call = 7;

// What a call itself puts on the stack.
extern const std::int64_t frame_size_at_entry;

// Whether `code` ends with a call instruction.
bool ends_with_call(attach::Bytes code);

// If `code` ends with a direct call: how far its target is from that end.
std::optional<std::int64_t> direct_call_distance(attach::Bytes code);

// The two instructions to which a signal handler returns. `signal_return_call` is where the second starts.
bool starts_signal_return(attach::Bytes code);
extern const std::size_t signal_return_call;

// glibc's `__start_context`, to which the first function of a `makecontext` fiber returns.
bool starts_fiber_exit(attach::Bytes code);

// The same for Boost.Context, whose `make_fcontext` has it in the middle.
bool starts_inner_fiber_exit(attach::Bytes code);

// Whether `code` runs into an instruction that traps, by a short and straight way.
bool runs_into_trap(attach::Bytes code);

// The code at which the kernel starts a program or the dynamic loader.
bool starts_program(attach::Bytes code);

// What follows the system call in glibc's `clone`. A new thread begins there, with 0 as the result.
bool starts_new_thread(attach::Bytes code, const attach::Registers& registers);

// Where the kernel keeps the interrupted registers, as seen from the signal return.
const symbols::FrameRule& signal_frame_rule();

// For a function that began with `push %rbp; mov %rsp, %rbp`. Null if this CPU has no such rule.
const symbols::FrameRule* frame_pointer_rule();

}  // namespace sampler::unwind
