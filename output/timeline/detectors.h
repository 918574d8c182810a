#pragma once

#include <vector>

#include "output/timeline/spikes.h"
#include "output/timeline/tracks.h"

// Each adds the spikes that it sees, with no names yet. Several may see the same one.
namespace sampler::output {

// A function that takes a small part of a thread's time takes most of it for a while. It may be a wait.
void detect_changes(const Tracks& tracks, std::vector<Spike>& spikes);

// A thread, or all of them together, use far more CPU time than usual.
void detect_bursts(const Tracks& tracks, std::vector<Spike>& spikes);

void detect_collections(const Tracks& tracks, std::vector<Spike>& spikes);

// One wait, or one call that waits for the disk, is far longer than the others at its place. In a profile of CPU
// time, a busy thread has a long gap.
void detect_stalls(const Tracks& tracks, std::vector<Spike>& spikes);

// A thread waits for a core far more than usual, and has no more work than usual.
void detect_starvation(const Tracks& tracks, std::vector<Spike>& spikes);

}  // namespace sampler::output
