#pragma once

#include <array>
#include <string_view>

#include "attach/target/process.h"
#include "symbols/source_frame.h"

namespace sampler::unwind::vm {

// Some letters in the target.
struct Text {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

// What names a function, in a form that needs no allocation. What does not fit is cut off.
class NameCopy {
 public:
  // Each is written whole before the next.
  enum class Part : std::uint8_t { file, owner, name };

  void clear() { *this = {}; }
  void set_first_line(std::uint32_t line) { header_.first_line = line; }

  void append(Part part, std::string_view letters);
  // It ends at a zero.
  void append(Part part, const attach::Process& process, Text text);

  std::string_view text_of(Part part) const;

  // With its mark, as `take` reads it.
  std::span<const std::uint64_t> words(std::uint64_t mark);

  // Removes the first of some such copies, and returns its mark. One with no file is a function of C.
  static std::uint64_t take(std::span<const std::uint64_t>& copies, symbols::Naming& naming);

 private:
  struct Header {
    std::uint64_t mark = 0;
    std::uint32_t first_line = 0;
    std::array<std::size_t, 3> sizes{};
  };
  static constexpr std::size_t longest_part = 1024;

  static std::size_t words_for(const Header& header);
  std::span<char> room_for(Part part, std::size_t size);

  Header header_;
  std::array<char, 3 * longest_part> letters_{};
};

}  // namespace sampler::unwind::vm
