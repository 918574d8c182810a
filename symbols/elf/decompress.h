#pragma once

#include <cstdint>

#include "symbols/inflate.h"

namespace sampler::symbols {

enum class Compression : std::uint8_t { none, zlib, zstd, unknown };

// Empty if it is damaged, or too large.
attach::FileBytes decompress_xz(attach::Bytes packed);

// Empty unless `packed` unpacks to exactly `size` bytes.
attach::FileBytes decompress(Compression method, attach::Bytes packed, std::uint64_t size);

}  // namespace sampler::symbols
