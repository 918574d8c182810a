#pragma once

#include "cli/aggregate/totals.h"
#include "cli/naming/frame_names.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// The stacks of a profile and all that they refer to. Every frame must have its name.
output::Profile build_profile(const Totals& totals, const FrameNames& names);

}  // namespace sampler::cli
