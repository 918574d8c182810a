#pragma once

#include <string>
#include <vector>

#include "output/formats/firefox_stacks.h"
#include "output/profile/threads.h"

namespace sampler::output::firefox {

// How many samples may be added by cutting up long slices. Past it, the longest are cut into fewer.
constexpr std::size_t most_added_samples = 1'000'000;

struct ThreadSamples {
  std::string table;   // as JSON
  Weight running = 0;  // the weight that is not that of waits
  Nanoseconds end = 0;
};

// For each of `threads`. A slice becomes a sample for each period in it, since Perfetto counts samples and ignores
// their weights, and Firefox Profiler gives the whole weight of a sample to any selection that holds its start.
std::vector<ThreadSamples> samples_of(const Profile& profile, const Threads& threads, const SharedTables& tables);

// Those of a track that has only markers.
ThreadSamples no_samples(const Profile& profile);

}  // namespace sampler::output::firefox
