#pragma once

#include "attach/base/file_bytes.h"
#include "attach/etw/event.h"

namespace sampler::attach::etw {

// The one `.etl` file in a zip archive, as PerfView packs it. Empty if this is no archive, or one without a trace.
// Throws Error.
FileBytes unzip_etl(Bytes archive, std::uint64_t most_bytes, const Spend& spend);

}  // namespace sampler::attach::etw
