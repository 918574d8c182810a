#pragma once

#include <array>

#include "unwind/runtimes/python/layout.h"
#include "unwind/runtimes/target_memory.h"

// What all objects, and all strings, begin with.
namespace sampler::unwind::python {

using ObjectStart = std::array<std::uint64_t, 3>;

// A freed block has 0 or a pointer in place of its count of references. Flags lie above that count from 3.14. A
// free-threaded build has two counts: its owner's, and one that other threads share.
inline bool is_alive(const ObjectStart& start, const Layout& layout) {
  constexpr std::uint64_t most_references = std::uint64_t{1} << 33;
  if (layout.is_free_threaded) return start[1] >> 32 != 0 || static_cast<std::int64_t>(start[2]) >> 2 > 0;
  return (start[0] & ((std::uint64_t{1} << 48) - 1)) - 1 < most_references;
}

// The object in a slot of a frame. From 3.14 its lowest bits are a tag, and both are set in a mere number.
constexpr std::uint64_t untagged(std::uint64_t reference) { return reference % 4 == 3 ? 0 : reference / 4 * 4; }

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
  constexpr unsigned is_compact = 1U << 3;
  constexpr unsigned is_ascii = 1U << 4;
  const unsigned interning_bits = layout.is_free_threaded && layout.minor >= 14 ? 8 : 2;
  const unsigned state = attach::ByteReader(header, state_field).read<std::uint16_t>() >> interning_bits;
  const std::uint64_t width = (state & is_compact) != 0 ? state & 7 : 0;
  return {(state & is_ascii) != 0 ? layout.ascii_text : layout.other_text, width,
          width * std::min(word_in(header, length_field), longest)};
}

}  // namespace sampler::unwind::python
