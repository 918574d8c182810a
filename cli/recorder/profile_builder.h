#pragma once

#include "cli/recorder/stack_counts.h"
#include "output/profile.h"

namespace sampler::cli {

// The stacks of a profile and all that they refer to. Every frame must have its name.
output::Profile build_profile(const StackCounts& counts, const std::vector<StackCounts::Tally>& tallies,
                              const FrameNames& names, const symbols::ModuleSet& modules);

}  // namespace sampler::cli
