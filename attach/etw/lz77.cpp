#include "attach/etw/lz77.h"

#include "attach/base/byte_reader.h"

namespace sampler::attach::etw {
namespace {

// Each field is followed by a wider one if it is full. Two matches share a byte for their second fields.
std::uint64_t read_length(ByteReader& reader, unsigned first, std::optional<unsigned>& spare_half) {
  constexpr std::uint64_t shortest = 3;
  if (first < 7) return shortest + first;
  const unsigned pair = spare_half ? *spare_half : reader.byte();
  spare_half = spare_half ? std::nullopt : std::optional(pair >> 4);
  if ((pair & 15) < 15) return shortest + 7 + (pair & 15);
  if (const unsigned third = reader.byte(); third < 255) return shortest + 7 + 15 + third;
  const std::uint64_t whole = reader.read<std::uint16_t>();
  return shortest + (whole != 0 ? whole : reader.read<std::uint32_t>());
}

}  // namespace

std::optional<std::vector<std::uint8_t>> expand_lz77(Bytes packed, std::size_t size) {
  std::vector<std::uint8_t> plain;
  plain.reserve(size);
  ByteReader reader(packed);
  std::optional<unsigned> spare_half;
  std::uint32_t flags = 0;
  for (unsigned count = 0; plain.size() < size && reader.ok(); ++count, flags <<= 1) {
    if (count % 32 == 0) flags = reader.read<std::uint32_t>();
    if (flags >> 31 == 0) {
      plain.push_back(reader.byte());
      continue;
    }
    const unsigned match = reader.read<std::uint16_t>();
    const std::size_t distance = match / 8 + 1;
    const std::uint64_t length = read_length(reader, match % 8, spare_half);
    if (distance > plain.size() || length > size - plain.size()) return std::nullopt;
    for (std::uint64_t left = length; left > 0; --left) plain.push_back(plain[plain.size() - distance]);
  }
  return reader.ok() ? std::optional(std::move(plain)) : std::nullopt;
}

}  // namespace sampler::attach::etw
