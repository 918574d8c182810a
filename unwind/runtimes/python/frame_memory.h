#pragma once

#include <array>

#include "unwind/runtimes/python/objects.h"

namespace sampler::unwind::python {

// `_PyCFrame`, which each call of the interpreter has on the C stack until 3.13.
constexpr std::uint64_t record_frame_in_11 = 8;
constexpr std::uint64_t record_previous_in_11 = 16;

// From 3.12, each call of the interpreter puts a frame of its own on the C stack, below those that it runs.
inline bool ends_call(attach::Bytes frame, const Layout& layout) {
  constexpr unsigned owned_by_interpreter = 3;
  return layout.minor >= 12 && frame[layout.frame.owner] >= owned_by_interpreter;
}

inline std::uint64_t code_in(attach::Bytes frame, const Layout& layout) {
  return untagged(word_in(frame, layout.frame.code));
}

constexpr unsigned copy_shift = 48;

// The address of a frame's instruction, and above `copy_shift` which copy of the code that is in. Before 3.11 the
// instructions are another object, so it is the address that one would have if they began the code.
std::uint64_t place_in(attach::Bytes frame, const Layout& layout);

// Only for frames that are objects.
inline bool is_running(attach::Bytes frame, const Layout& layout) {
  return frame[layout.frame.state] == (layout.minor < 10 ? 1 : 0);
}

// Reads frames and the records of the interpreter's calls, from the copy of the stack where that has them. It
// allocates nothing.
class FrameMemory {
 public:
  explicit FrameMemory(const Layout& layout) : layout_(layout) {}

  // Forgets what it has read. Both must outlive the reads that follow.
  void start(const attach::Process& process, std::uint64_t sp = 0, attach::Bytes stack = {});
  // For the kernel's copy, which has the frames and nothing around them.
  void start_exactly(const attach::Process& process, std::uint64_t sp, attach::Bytes stack);

  // As many bytes as a frame has, until the next call; none if they cannot be read.
  attach::Bytes at(std::uint64_t address);

  // Where on a C stack the newest call of a thread state lies: 0 if it runs no code, and none if it is not found
  // within a few reads, or leaves no record. `state` is a copy of what lies at `address`.
  std::optional<std::uint64_t> newest_call(std::uint64_t address, attach::Bytes state);

 private:
  struct Window {
    std::uint64_t start = 0;
    std::size_t size = 0;
    std::array<std::uint8_t, 4096 + largest_frame_size> bytes{};
  };

  static constexpr std::size_t most_expected = 64;

  attach::Bytes expected_at(std::uint64_t address);

  Layout layout_;
  const attach::Process* process_ = nullptr;
  bool reads_ahead_ = true;
  std::uint64_t sp_ = 0;
  attach::Bytes stack_;
  std::array<Window, 4> windows_;
  std::size_t next_window_ = 0;

  // Frames that are objects lie apart. Those of a thread's last stop are read together at its next.
  std::array<std::uint64_t, most_expected> asked_{};
  std::size_t asked_count_ = 0;
  std::array<std::uint64_t, most_expected> expected_{};
  std::array<std::uint8_t, most_expected * largest_frame_size> copies_{};
};

// In 3.11 and 3.12 the records of a state's calls end with one that is part of the state, and stands for no call.
constexpr bool is_part_of_state(std::uint64_t record, std::uint64_t state) { return record - state < 512; }

// From 3.15 its frames end with such a one.
inline bool is_base_frame(attach::Bytes frame, const Layout& layout) {
  return layout.minor >= 15 && ends_call(frame, layout) && word_in(frame, layout.frame.previous) == 0;
}

// 0 until its thread runs, or in 3.11 that of its creator. `state` is a copy.
attach::ThreadId thread_id_in(const attach::Process& process, const Layout& layout, attach::Bytes state);

}  // namespace sampler::unwind::python
