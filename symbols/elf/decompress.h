#pragma once

#include <cstdint>

#include "attach/file_bytes.h"

namespace sampler::symbols {

enum class Compression : std::uint8_t { none, zlib, zstd, unknown };

// Empty unless `packed` unpacks to exactly `size` bytes.
attach::FileBytes decompress(Compression method, attach::Bytes packed, std::uint64_t size);

}  // namespace sampler::symbols
