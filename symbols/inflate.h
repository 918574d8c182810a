#pragma once

#include "attach/base/file_bytes.h"

namespace sampler::symbols {

// Real debug sections shrink to a tenth at best; a claim far beyond that is an attempt to use up our memory.
constexpr bool may_unpack(std::uint64_t packed_size, std::uint64_t size) {
  return size <= (16U << 20) + 64 * packed_size && size <= std::uint64_t{4} << 30;
}

enum class Wrapper : bool { none, zlib };

// False unless `packed` fills `into` exactly.
bool inflate(Wrapper wrapper, attach::Bytes packed, std::span<std::uint8_t> into);

}  // namespace sampler::symbols
