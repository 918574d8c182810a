#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "unwind/runtimes/python/objects.h"

namespace sampler::unwind::python {

// Tells a code object from any other that has had its address. It allocates nothing.
class CodeMarker {
 public:
  static constexpr std::size_t most_at_once = 128;
  // How many bytes at each end of a name, and of a file's name, a mark covers.
  static constexpr std::size_t marked_start = 128;
  static constexpr std::size_t marked_end = 128;
  static constexpr std::size_t start_size = largest_text_header + marked_start;

  // A mark of 0 is for what is no code object.
  void mark(const attach::Process& process, const Layout& layout, std::span<const std::uint64_t> codes,
            std::span<std::uint64_t> marks);

 private:
  static constexpr std::size_t most_texts = 2 * most_at_once;

  std::size_t add_text(std::uint64_t address);
  void read_texts(const attach::Process& process, const Layout& layout);

  std::array<std::uint8_t, most_at_once * code_size> codes_{};
  // Of the names and files, each once.
  std::size_t text_count_ = 0;
  std::array<std::uint64_t, most_texts> texts_{};
  std::array<std::uint64_t, most_texts> text_marks_{};
  std::array<std::uint8_t, most_texts * start_size> starts_{};
  std::array<std::uint8_t, most_texts * marked_end> ends_{};
};

struct Code {
  std::uint64_t mark = 0;
  std::string name;  // from 3.11, with its classes and outer functions
  std::string file;
  std::uint32_t first_line = 0;
  std::vector<std::uint8_t> line_table;
  bool has_lines = true;  // before 3.10, code of one line has an empty table
};

enum class Lines : std::uint8_t { copied, left_out };

// Copies what names a code object, and allocates nothing. Returns how many words that took: none unless a living
// one with that mark is there, and fits.
std::size_t copy_code(const attach::Process& process, const Layout& layout, std::uint64_t address,
                      std::uint64_t mark, std::span<std::uint64_t> room, Lines lines = Lines::copied);

// The same from a process that runs on meanwhile.
std::size_t copy_running_code(const attach::Process& process, const Layout& layout, CodeMarker& marker,
                              std::uint64_t address, std::uint64_t mark, std::span<std::uint64_t> room);

// Removes the first of some such copies.
Code take_code(std::span<const std::uint64_t>& copies);

}  // namespace sampler::unwind::python
