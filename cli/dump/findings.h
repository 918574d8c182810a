#pragma once

#include "cli/dump/dump.h"

namespace sampler::cli {

// The gravest kind first, and of each kind the largest. The second look must have been taken.
std::vector<Finding> list_findings(const Dump& dump);

}  // namespace sampler::cli
