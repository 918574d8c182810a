#pragma once

#include <vector>

#include "output/timeline/spikes.h"
#include "output/timeline/tracks.h"

namespace sampler::output {

// The name of a stall in a profile of CPU time, which has no stack for it.
constexpr std::string_view off_cpu = "[off CPU]";

// The name of a stretch in which a thread was starved or throttled, which none of its functions explains.
constexpr std::string_view without_core = "[waiting for a core]";

// Gives each its `name`, `wait`, `caller` and `stack`, by comparing its first thread with that thread's usual work.
void name_spikes(const Tracks& tracks, std::vector<Spike>& spikes);

}  // namespace sampler::output
