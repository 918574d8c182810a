#pragma once

#include <optional>

#include "attach/base/file_bytes.h"

// What the VM does differently on each CPU, but for the parts of `Stepper`. One folder for each CPU has both.
namespace sampler::unwind::hotspot {

// The interpreter has the address of its bytecode in one, and all Java code has its thread in the other.
extern const unsigned bytecode_register;
extern const unsigned thread_register;
// Whether the references of generational ZGC are understood.
extern const bool knows_colours;

// How far below its frame pointer an interpreted frame has the address of its bytecode.
std::uint64_t bytecode_slot_in(int version);

// From where on in a stub it has made a frame, if the stepper needs to know. `code` is its start.
std::optional<std::uint64_t> frame_complete_in(attach::Bytes code);

// Where a thread has the entry of its continuation, from the start of the return barrier. 0 if that does not tell.
std::uint64_t entry_in_thread(attach::Bytes barrier);

// Whether `code` starts with a poll for a safepoint.
bool starts_with_poll(attach::Bytes code);

struct Instruction {
  enum class Flow : std::uint8_t { next, call, branch, other };

  std::uint64_t end = 0;
  Flow flow = Flow::next;
  std::optional<std::uint64_t> target;
};

// None if `code` does not start with one.
std::optional<Instruction> instruction_in(attach::Bytes code, std::uint64_t address);

}  // namespace sampler::unwind::hotspot
