#pragma once

#include <cstdint>
#include <vector>

#include "attach/base/file_bytes.h"

// The addresses of the data that a function seems to use, if its code lies at `address`. A stripped program has no
// other record of where its variables are. Some are false, so check what each leads to.
namespace sampler::unwind {

std::vector<std::uint64_t> x86_64_references(attach::Bytes code, std::uint64_t address);
std::vector<std::uint64_t> arm64_references(attach::Bytes code, std::uint64_t address);

}  // namespace sampler::unwind
