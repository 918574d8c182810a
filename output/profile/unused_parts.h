#pragma once

#include "output/profile/profile.h"

namespace sampler::output {

// Drops the labels, locations, functions and mappings that none of its stacks has.
void drop_unused_parts(Profile& profile);

}  // namespace sampler::output
