#pragma once

#include <vector>

#include "output/profile.h"
#include "output/statistics.h"

namespace sampler::output {

// Every function by name, the one with the most time of its own first. Recursion counts once in a total.
std::vector<HotFunction> hot_functions(const Profile& profile);

}  // namespace sampler::output
