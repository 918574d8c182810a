#pragma once

#include "unwind/runtimes/python/layout.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {

// Where in a string its letters lie.
struct TextShape {
  std::uint64_t start = 0;
  std::uint64_t width = 0;  // 0 unless its letters follow its header
  std::uint64_t size = 0;
};

// As much of a string as `shape_of` needs.
constexpr std::size_t text_header_size = 40;

inline TextShape shape_of(attach::Bytes header, const Layout& layout) {
  constexpr std::uint64_t length_field = 16;
  constexpr std::uint64_t state_field = 32;
  constexpr std::uint64_t longest = 4096;
  constexpr unsigned is_compact = 1U << 5;
  constexpr unsigned is_ascii = 1U << 6;
  const unsigned state = attach::ByteReader(header, state_field).byte();
  const std::uint64_t width = (state & is_compact) != 0 ? state >> 2 & 7 : 0;
  return {(state & is_ascii) != 0 ? layout.ascii_text : layout.other_text, width,
          width * std::min(word_in(header, length_field), longest)};
}

}  // namespace sampler::unwind::python
