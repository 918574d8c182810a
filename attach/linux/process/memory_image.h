#pragma once

#include "attach/base/file_bytes.h"
#include "attach/target/memory_map.h"
#include "attach/target/process.h"

namespace sampler::attach {

// The ELF file of which `code` is a part, put together from its segments in memory: its unwind tables, exported
// symbols and build id, but no section headers. Empty if it is no loaded ELF file, or is over 256 MB.
FileBytes copy_loaded_image(const Process& process, const Region& code);

}  // namespace sampler::attach
