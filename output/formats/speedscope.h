#pragma once

#include <string>

#include "output/query/grouping.h"

namespace sampler::output {

// speedscope's own JSON, with one sampled profile for each thread, the busiest first.
std::string write_speedscope(const Profile& profile, const TextOptions& options);

}  // namespace sampler::output
