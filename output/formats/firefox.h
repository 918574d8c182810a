#pragma once

#include <string>

#include "output/profile/profile.h"

namespace sampler::output {

// Firefox Profiler's processed format, which Perfetto reads too. Throws Error if the profile has no times: the
// format cannot say that, and both viewers would draw made-up ones as if they were real.
std::string write_firefox(const Profile& profile);

}  // namespace sampler::output
