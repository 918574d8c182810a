#pragma once

#include <array>

#include "unwind/runtimes/code_copies.h"
#include "unwind/runtimes/python/code_objects.h"
#include "unwind/runtimes/python/state_finder.h"

namespace sampler::unwind::python {

// Notes the Python frames of a held thread: a word of flags, and the entries of each of its states from the leaf
// on.
class FrameReader final : public attach::CaptureReader {
 public:
  enum Flag : std::uint8_t { holds_gil = 1, is_collecting = 2, has_no_gil = 4 };

  // A frame; or, with no code, the end of the frames that one call of the interpreter runs; or, with no place
  // either, the start of a state's entries.
  enum Entry : std::uint8_t {
    code,
    place,  // see `place_in`; for an end, an address in that call's native frame, or before 3.11 that of its frame
    mark,   // for a start, its `StateFlag`s
    entry_size,
  };
  enum StateFlag : std::uint8_t { is_truncated = 1, may_be_anothers = 2 };

  static constexpr std::size_t most_frames = 20'000;

  static std::span<const std::uint64_t> entries_in(std::span<const std::uint64_t> notes) {
    return notes.empty() ? notes : notes.subspan(1);
  }

  // Gives `visit` the entries and the flags of each, the last first.
  template <typename Visit>
  static void for_each_state(std::span<const std::uint64_t> entries, const Visit& visit) {
    for (std::size_t at = entries.size(); at > 0;) {
      at -= entry_size;
      if (entries[at + code] != 0 || entries[at + place] != 0) continue;
      visit(entries.subspan(at + entry_size), entries[at + mark]);
      entries = entries.first(at);
    }
  }

  FrameReader(const Layout& layout, symbols::AddressRange interpreter, int main_thread)
      : states(layout, interpreter, main_thread), layout_(layout), memory_(layout) {}

  std::size_t read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) override;
  attach::CopyPlan copy_plan() const override;
  attach::CopyRoots roots_of(int inner_id) const override { return states.known_of(inner_id); }

  StateFinder states;
  CodeCopies copies;

 private:
  std::uint64_t flags_of(const attach::Process& process, std::span<const StateFinder::State> found) const;
  bool add(std::uint64_t code_address, std::uint64_t place_address);
  bool add_frame(attach::Bytes frame);
  bool follow_objects(const StateFinder::State& state);
  bool follow_records(const StateFinder::State& state);
  bool follow_frames(const StateFinder::State& state);
  void add_marks(const attach::Process& process);
  std::size_t copy(const attach::CapturedThread& thread, std::uint64_t address, std::uint64_t own_mark);
  void add_copies(const attach::CapturedThread& thread);

  Layout layout_;
  FrameMemory memory_;
  CodeMarker marker_;
  std::span<std::uint64_t> notes_;
  std::size_t used_ = 0;
};

}  // namespace sampler::unwind::python
