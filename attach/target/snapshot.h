#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "attach/base/clock.h"
#include "attach/target/capture_reader.h"
#include "attach/target/registers.h"

namespace sampler::attach {

// The most that is copied of one stack.
constexpr std::uint64_t max_stack_bytes = 8U << 20;

// The most that the kernel copies with a perf event.
constexpr std::uint32_t max_event_stack_bytes = 63U << 10;

// A copy of part of a stack.
struct StackPiece {
  std::uint64_t address = 0;
  std::vector<std::uint8_t> bytes;
  std::uint64_t region_end = 0;  // where the memory that holds this stack ends; the copy may stop short of it

  std::uint64_t end() const { return address + bytes.size(); }
};

// One thread at one moment: all that a walk needs, and no tie to the live process.
struct Snapshot {
  Time time;
  Registers registers;
  std::vector<StackPiece> stack;            // the current stack, then the one that a signal handler left
  std::vector<std::uint64_t> ready_frames;  // a walk that the system made itself, leaf first; replaces ours
  bool ready_frames_are_truncated = false;
  std::vector<CaptureNotes> notes;
  // From a perf event: the return addresses that the kernel found by following the frame pointer, unchecked.
  std::vector<std::uint64_t> frame_chain;
  bool in_kernel = false;                       // it was running the kernel's code
  std::vector<std::string_view> kernel_frames;  // of that code, leaf first, if they were asked for; static text
};

}  // namespace sampler::attach
