#pragma once

#include <optional>
#include <vector>

#include "attach/base/file_bytes.h"

// What the instructions of a function of V8 give away. Each CPU has its own of these.
namespace sampler::unwind::node {

// The offset of the only field of 32 bits to which it adds 1.
std::optional<std::uint64_t> only_increment(attach::Bytes code);

// What it combines its argument with by a bitwise and; 0 if nothing.
std::uint64_t mask_in(attach::Bytes code);

// The offsets of the pointers that it loads, in order.
std::vector<std::uint64_t> loads_in(attach::Bytes code);

}  // namespace sampler::unwind::node
