#pragma once

#include "output/base/error.h"

namespace sampler::cli {

// Makes an allocation fail, where going on would have the kernel kill this process or another of its container.
void stay_within_container_memory();

// What to say of std::bad_alloc. It names the limit.
output::Error out_of_memory();

}  // namespace sampler::cli
