#pragma once

#include <cstdint>

#include "attach/file_bytes.h"

namespace sampler::symbols {

enum class Compression : std::uint8_t { none, deflate, zlib, zstd, unknown };

// Real debug sections shrink to a tenth at best; a claim far beyond that is an attempt to use up our memory.
constexpr bool may_unpack(std::uint64_t packed_size, std::uint64_t size) {
  return size <= (16U << 20) + 64 * packed_size && size <= std::uint64_t{4} << 30;
}

// Empty if it is damaged, or too large.
attach::FileBytes decompress_xz(attach::Bytes packed);

// Empty unless `packed` unpacks to exactly `size` bytes.
attach::FileBytes decompress(Compression method, attach::Bytes packed, std::uint64_t size);

}  // namespace sampler::symbols
