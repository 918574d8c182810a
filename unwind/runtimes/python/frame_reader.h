#pragma once

#include <array>

#include "unwind/runtimes/python/code_copies.h"
#include "unwind/runtimes/python/state_finder.h"

namespace sampler::unwind::python {

// Notes the Python frames of a held thread: a word of flags, and the entries of each of its states from the leaf
// on.
class FrameReader final : public attach::CaptureReader {
 public:
  enum Flag : std::uint8_t { holds_gil = 1, is_collecting = 2 };

  // A frame; or, with no code, the end of the frames that one call of the interpreter runs; or, with no place
  // either, the start of a state's entries.
  enum Entry : std::uint8_t {
    code,
    place,  // the address of its instruction; for an end, an address in that call's native frame
    mark,   // for a start, its `StateFlag`s
    entry_size,
  };
  enum StateFlag : std::uint8_t { is_truncated = 1, may_be_anothers = 2 };

  static constexpr std::size_t most_frames = 20'000;

  static std::span<const std::uint64_t> entries_in(std::span<const std::uint64_t> notes) {
    return notes.empty() ? notes : notes.subspan(1);
  }

  FrameReader(const Layout& layout, symbols::AddressRange interpreter, int main_thread)
      : states(layout, interpreter, main_thread), copies(layout), layout_(layout), memory_(layout) {}

  std::size_t read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) override;

  StateFinder states;
  CodeCopies copies;

 private:
  std::uint64_t flags_of(const attach::Process& process, std::span<const StateFinder::State> found) const;
  bool add(std::uint64_t code_address, std::uint64_t place_address);
  bool follow_records(const StateFinder::State& state);
  bool follow_frames(const StateFinder::State& state);
  void add_marks(const attach::Process& process);
  void add_copies(const attach::Process& process);

  Layout layout_;
  FrameMemory memory_;
  CodeMarker marker_;
  std::span<std::uint64_t> notes_;
  std::size_t used_ = 0;
};

}  // namespace sampler::unwind::python
