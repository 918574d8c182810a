#pragma once

#include "cli/aggregate/totals.h"
#include "cli/naming/frame_names.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// The stacks of that kind of event, or of time, and all that they refer to. Every frame must have its name.
output::Profile build_profile(const Totals& totals, const FrameNames& names,
                              std::optional<unwind::EventKind> event = {});

}  // namespace sampler::cli
