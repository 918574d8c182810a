#pragma once

#include <vector>

#include "output/profile/threads.h"

// A viewer draws one stack at a time for each thread, while the slices of a thread may overlap.
namespace sampler::output {

// The slices of each of `threads`, by their start. One whose weight is a time is made exactly that long, and waits
// for the one before it to end. It is held back by little, so those of a thread that stands for many still overlap.
std::vector<std::vector<Slice>> in_time_order(const Profile& profile, const Threads& threads,
                                              std::vector<Slice> slices, Nanoseconds grain);

// Whether a thread paused between two slices. Less than a period is the jitter of sampling.
inline bool is_pause(const Profile& profile, Nanoseconds gap) { return gap >= profile.period; }

}  // namespace sampler::output
