#pragma once

#include <cstdint>
#include <functional>

#include "attach/base/file_bytes.h"

namespace sampler::attach {

// Calls `open` on another thread, and waits a second at most. Empty if it takes longer, or an earlier call for that
// device still has not returned. A file system that does not answer then holds up only the names of its own files.
FileBytes open_in_time(std::uint64_t device, std::function<FileBytes()> open);

}  // namespace sampler::attach
