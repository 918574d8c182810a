#pragma once

#include <algorithm>
#include <initializer_list>

#include "attach/base/file_bytes.h"

namespace sampler::unwind {

// Where `pattern` first starts, or `code.size()` if it is not there.
inline std::size_t find_pattern(attach::Bytes code, std::initializer_list<std::uint8_t> pattern) {
  const auto found = std::search(code.begin(), code.end(), pattern.begin(), pattern.end());
  return static_cast<std::size_t>(found - code.begin());
}

}  // namespace sampler::unwind
