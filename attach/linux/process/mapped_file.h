#pragma once

#include "attach/base/file_bytes.h"
#include "attach/linux/kernel/unique_fd.h"

namespace sampler::attach {

// Maps the file behind an O_PATH descriptor. Anything but a regular file is never opened, since merely opening a
// device or a FIFO can block or have effects.
FileBytes map_regular_file(const UniqueFd& path_only);

}  // namespace sampler::attach
