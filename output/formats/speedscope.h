#pragma once

#include <string>

#include "output/query/grouping.h"

namespace sampler::output {

// Each sample spells out its stack. Past this many bytes of repeats, time gets coarser.
constexpr std::size_t speedscope_budget = std::size_t{100} << 20;

// speedscope's own JSON, with one sampled profile for each thread, the busiest first. If the profile has times, the
// samples are in their order, and a pause is a sample with no frames, which speedscope leaves out of its shares.
std::string write_speedscope(const Profile& profile, const TextOptions& options);

}  // namespace sampler::output
