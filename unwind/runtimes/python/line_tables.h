#pragma once

#include "attach/base/file_bytes.h"

namespace sampler::unwind::python {

// The line of the instruction `offset` bytes into a function of CPython 3.`minor`, or 0 if it has none.
std::uint32_t line_in(attach::Bytes table, unsigned minor, std::uint32_t first_line, std::int64_t offset);

}  // namespace sampler::unwind::python
