#pragma once

#include <string>

#include "output/format.h"
#include "output/profile.h"

namespace sampler::output {

// `root;caller;leaf COUNT`, one stack a line, sorted. A count is the time divided by the period, rounded.
std::string write_folded(const Profile& profile, const TextOptions& options);

}  // namespace sampler::output
