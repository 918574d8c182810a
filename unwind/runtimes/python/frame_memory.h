#pragma once

#include <array>

#include "unwind/runtimes/python/layout.h"

namespace sampler::unwind::python {

// `_PyCFrame`, which each call of the interpreter has on the C stack until 3.13.
constexpr std::uint64_t record_frame_in_11 = 8;
constexpr std::uint64_t record_previous_in_11 = 16;

// The owner of a frame that only marks a call of the interpreter, from 3.12.
constexpr unsigned owned_by_c_stack = 3;

// Reads frames and the records of the interpreter's calls, from the copy of the stack where that has them. It
// allocates nothing.
class FrameMemory {
 public:
  explicit FrameMemory(const Layout& layout) : layout_(layout) {}

  // Forgets what it has read. Both must outlive the reads that follow.
  void start(const attach::Process& process, std::uint64_t sp = 0, attach::Bytes stack = {});

  // `frame_size` bytes, until the next call; none if they cannot be read.
  attach::Bytes at(std::uint64_t address);

  // From 3.12, each call of the interpreter puts a frame of its own on the C stack, below those that it runs.
  bool ends_call(attach::Bytes frame) const;

  // Where on a C stack the newest call of a thread state lies: 0 if it runs no code, and none if it is not found
  // within a few reads. `state` is a copy of what lies at `address`.
  std::optional<std::uint64_t> newest_call(std::uint64_t address, attach::Bytes state);

 private:
  struct Window {
    std::uint64_t start = 0;
    std::size_t size = 0;
    std::array<std::uint8_t, 4096 + frame_size> bytes{};
  };

  Layout layout_;
  const attach::Process* process_ = nullptr;
  std::uint64_t sp_ = 0;
  attach::Bytes stack_;
  std::array<Window, 4> windows_;
  std::size_t next_window_ = 0;
};

// Before 3.13 the records of a state's calls end with one that is part of the state, and stands for no call.
constexpr bool is_part_of_state(std::uint64_t record, std::uint64_t state) { return record - state < 512; }

}  // namespace sampler::unwind::python
