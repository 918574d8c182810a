#pragma once

#include <string>

#include "output/profile/profile.h"
#include "output/reports/table.h"

namespace sampler::output {

// Activity over time, and the spikes. `top` limits the threads and the spikes; 0 means all. `kept` is the share of
// the files' weight that the filters left. Throws Error if the profile has no times.
std::string write_timeline(const Profile& profile, double kept, std::size_t top, const Style& style);

}  // namespace sampler::output
