#include <algorithm>
#include <map>

#include "output/timeline/detectors.h"
#include "output/timeline/episodes.h"

namespace sampler::output {
namespace {

void add_stall(const Episode& episode, Nanoseconds excess, std::vector<Spike>& spikes) {
  spikes.emplace_back(Spike{episode, Spike::Kind::stall, {episode.thread}}).excess = excess;
}

// The place of a wait is its leaf, which names the call and the file.
void detect_long_waits(const Tracks& tracks, std::vector<Spike>& spikes) {
  constexpr std::size_t fewest_waits = 10;
  std::map<Index, std::vector<Episode>> by_place;
  std::map<std::pair<Index, Index>, std::size_t> counts;  // by place and thread
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread) {
    for (const Slice* slice : tracks.of_threads[thread].slices) {
      const StackState state = tracks.states[slice->stack];
      if (!is_wait(state) || waits_for_work(state)) continue;
      const Index place = tracks.paths[slice->stack].back();
      ++counts[{place, thread}];
      const bool is_one_wait = slice->length() > 2 * tracks.timeline.grain && slice->weight >= slice->length() / 2;
      if (is_one_wait && slice->length() >= briefest_spike / 4 && slice->samples >= 5)
        by_place[place].push_back({*slice, thread});
    }
  }
  for (auto& [place, waits] : by_place) {
    for (const Episode& wait : exceptional(std::move(waits), tracks.recorded)) {
      if (counts[{place, wait.thread}] >= fewest_waits) add_stall(wait, wait.length(), spikes);
    }
  }
}

// The host's other work makes gaps too, so only long ones count, and they rank low.
void detect_gaps(const Tracks& tracks, Index thread, std::vector<Spike>& spikes) {
  const Nanoseconds briefest =
      std::max({200 * millisecond, 2 * tracks.timeline.grain, 50 * std::min(tracks.profile.period, one_second)});
  if (tracks.threads.all()[thread].weight < tracks.recorded / 4) return;
  const Span extent = tracks.timeline.extent();
  std::vector<Episode> gaps;
  Nanoseconds reached = extent.start;
  const auto reach = [&](const Span& span) {
    const Span gap = {reached, span.start};
    if (gap.length() >= briefest / 4 && tracks.timeline.recorded_in(gap) == gap.length())
      gaps.push_back({gap, thread});
    reached = std::max(reached, span.end);
  };
  for (const Slice* slice : tracks.of_threads[thread].slices) reach(*slice);
  reach({extent.end, extent.end});
  for (const Episode& gap : exceptional(std::move(gaps), tracks.recorded)) {
    // Else the thread may not have been there.
    const bool is_inside = gap.start > extent.start && gap.end < extent.end;
    if (is_inside && gap.length() >= briefest) add_stall(gap, gap.length() / 4, spikes);
  }
}

}  // namespace

void detect_stalls(const Tracks& tracks, std::vector<Spike>& spikes) {
  if (tracks.is_wall) return detect_long_waits(tracks, spikes);
  if (tracks.timeline.has_holes) return;
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread) detect_gaps(tracks, thread, spikes);
}

}  // namespace sampler::output
