#pragma once

#include <array>

#include "unwind/runtimes/python/code_objects.h"

namespace sampler::unwind::python {

// Notes the Python frames of a held thread: a word of flags, entries from the leaf on, and copies of the code
// objects that are new. That of a module is freed as soon as it has run.
class FrameReader final : public attach::HeldReader {
 public:
  enum Flag : std::uint8_t { holds_gil = 1, is_cut = 2 };

  // A frame; or, with no code, the end of the frames that one call of the interpreter runs.
  enum Entry : std::uint8_t {
    code,
    place,  // the address of its instruction; for an end, an address in that call's native frame
    mark,
    entry_size,
  };

  static constexpr std::size_t most_frames = 20'000;

  static std::span<const std::uint64_t> entries_in(std::span<const std::uint64_t> notes) {
    return notes.empty() ? notes : notes.subspan(1, (notes[0] >> flag_bits) - 1);
  }
  static std::span<const std::uint64_t> copies_in(std::span<const std::uint64_t> notes) {
    return notes.empty() ? notes : notes.subspan(notes[0] >> flag_bits);
  }

  explicit FrameReader(const Layout& layout) : layout_(layout) {}

  std::size_t read(const attach::HeldView& thread, std::span<std::uint64_t> notes) override;

 private:
  static constexpr unsigned flag_bits = 8;  // above them is where the entries end

  struct Window {
    std::uint64_t start = 0;
    std::size_t size = 0;
    std::array<std::uint8_t, 4096 + frame_size> bytes{};
  };
  struct KnownThread {
    int id = 0;
    std::uint64_t state = 0;
  };

  std::uint64_t find_state(const attach::HeldView& thread);
  bool read_state(const attach::HeldView& thread, std::uint64_t address);
  bool runs_code(const attach::HeldView& thread);
  bool has_gil(const attach::Process& process, std::uint64_t state) const;
  attach::Bytes frame_at(const attach::HeldView& thread, std::uint64_t address);
  bool add(std::uint64_t code_address, std::uint64_t place_address);
  bool follow_records(const attach::HeldView& thread);
  bool follow_frames(const attach::HeldView& thread);
  void add_marks(const attach::Process& process);
  void add_copies(const attach::Process& process);

  Layout layout_;
  std::array<KnownThread, 256> known_{};
  std::array<std::uint8_t, thread_size> state_{};
  std::array<Window, 4> windows_;
  std::size_t next_window_ = 0;
  CodeMarker marker_;
  std::array<std::uint64_t, 8192> copied_{};  // marks
  std::span<std::uint64_t> notes_;
  std::size_t used_ = 0;
};

}  // namespace sampler::unwind::python
