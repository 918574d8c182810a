#pragma once

#include <unistd.h>

#include <cstdint>

namespace sampler::attach {

// An arm64 kernel may have pages of 16 or 64 KB.
inline const std::uint64_t page_size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));

}  // namespace sampler::attach
