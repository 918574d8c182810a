#pragma once

#include <optional>
#include <vector>

#include "attach/base/file_bytes.h"

namespace sampler::attach::etw {

// The plain LZ77 of [MS-XCA], for which no library is packaged. None unless it gives exactly `size` bytes.
std::optional<std::vector<std::uint8_t>> expand_lz77(Bytes packed, std::size_t size);

}  // namespace sampler::attach::etw
