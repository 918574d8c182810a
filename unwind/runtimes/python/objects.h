#pragma once

#include <array>

#include "unwind/runtimes/python/layout.h"
#include "unwind/runtimes/target_memory.h"

// What all objects, and all strings, begin with.
namespace sampler::unwind::python {

// Of any object; of a string, bytes or code; of bytes; of a string.
namespace object_field {
constexpr std::uint64_t type = 8;
constexpr std::uint64_t length = 16;
constexpr std::uint64_t bytes = 32;
constexpr std::uint64_t text_state = 32;
}  // namespace object_field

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
constexpr std::size_t largest_text_header = 72;

// In a string's state, after those for its interning.
constexpr unsigned is_compact_text = 1U << 3;
constexpr unsigned is_ascii_text = 1U << 4;
inline unsigned interning_bits(const Layout& layout) {
  return layout.is_free_threaded && layout.minor >= 14 ? 8 : 2;
}

inline TextShape shape_of(attach::Bytes header, const Layout& layout) {
  constexpr std::uint64_t longest = 4096;
  const unsigned state =
      attach::ByteReader(header, object_field::text_state).read<std::uint16_t>() >> interning_bits(layout);
  const std::uint64_t width = (state & is_compact_text) != 0 ? state & 7 : 0;
  return {(state & is_ascii_text) != 0 ? layout.ascii_text : layout.other_text, width,
          width * std::min(word_in(header, object_field::length), longest)};
}

}  // namespace sampler::unwind::python
