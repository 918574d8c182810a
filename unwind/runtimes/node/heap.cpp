#include "unwind/runtimes/node/heap.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

// Arrays and strings have been laid out like this in every version.
constexpr std::uint64_t array_length = 8;
constexpr std::uint64_t contents = 16;
constexpr std::uint64_t text_length = 12;
enum Form : std::uint8_t {
  whole,
  joined,
  external,
  sliced,
  forwarded = 5,
  form_mask = 7,
  is_narrow,
  is_uncached = 16
};

}  // namespace

std::uint64_t Heap::field(std::uint64_t object, std::uint64_t offset) const {
  return is_object(object) ? word_at(process, object - 1 + offset) : 0;
}

std::uint64_t Heap::item(std::uint64_t array, std::uint64_t index) const {
  const std::int32_t length = number_in(field(array, array_length));
  return length > 0 && index < static_cast<std::uint64_t>(length) ? field(array, contents + 8 * index) : 0;
}

std::uint64_t Heap::type_of(std::uint64_t object) const {
  const std::uint64_t map = field(object, 0);
  const auto type = is_object(map) ? process.read_value<std::uint16_t>(map - 1 + layout.map_type) : std::nullopt;
  return type ? *type : UINT64_MAX;
}

std::vector<std::uint8_t> Heap::bytes_of(std::uint64_t array) const {
  constexpr std::int32_t longest = 4 << 20;
  const std::uint64_t length = field(array, array_length);
  if (static_cast<std::uint32_t>(length) != 0 || number_in(length) < 0 || number_in(length) > longest) return {};
  return process.read_bytes(array - 1 + contents, static_cast<std::size_t>(number_in(length)));
}

std::vector<Heap::Piece> Heap::pieces_of(std::uint64_t text) const {
  const auto length_of = [&](std::uint64_t object) -> std::uint64_t {
    return value_at<std::uint32_t>(process, object - 1 + text_length);
  };
  struct Part {
    std::uint64_t object, start, length;
  };
  std::vector<Piece> pieces;
  std::vector<Part> parts = {{text, 0, length_of(text)}};
  for (int steps = 0; !parts.empty(); ++steps) {
    const Part part = parts.back();
    parts.pop_back();
    const std::uint64_t type = type_of(part.object);
    if (type >= layout.type.first_other_than_string || steps > 256) return {};
    const std::uint64_t width = (type & is_narrow) != 0 ? 1 : 2;
    const std::uint64_t first = field(part.object, contents);
    const std::uint64_t second = field(part.object, contents + 8);
    const std::uint64_t form = type & form_mask;
    if (form == whole || (form == external && (type & is_uncached) == 0)) {
      pieces.push_back(
          {(form == whole ? part.object - 1 + contents : second) + part.start * width, part.length, width});
    } else if (form == sliced || form == forwarded) {
      parts.push_back({first, part.start + (form == sliced ? second >> 32 : 0), part.length});
    } else if (form == joined && part.start == 0) {
      parts.insert(parts.end(), {{second, 0, length_of(second)}, {first, 0, length_of(first)}});
    } else {
      return {};
    }
  }
  return pieces;
}

std::string Heap::name_in(std::uint64_t text) const {
  constexpr std::uint64_t longest = 4096;
  std::string name;
  for (const Piece& piece : pieces_of(text)) {
    if (name.size() + piece.length > longest) return {};
    name += decode_text(process.read_bytes(piece.address, piece.length * piece.width), piece.width);
  }
  return name;
}

}  // namespace sampler::unwind::node
