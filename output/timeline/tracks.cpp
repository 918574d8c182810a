#include "output/timeline/tracks.h"

#include <algorithm>

namespace sampler::output {
namespace {

std::vector<Tracks::Track> tracks_of(const Profile& profile, const Threads& threads,
                                     const std::vector<StackState>& states) {
  std::vector<Tracks::Track> tracks(threads.all().size());
  for (Index stack = 0; stack < profile.stacks.size(); ++stack)
    tracks[threads.of(profile.stacks[stack])].stacks.push_back(stack);
  for (const Slice& slice : profile.timeline.value().slices) {
    Tracks::Track& track = tracks[threads.of(profile.stacks[slice.stack])];
    track.slices.push_back(&slice);
    const Nanoseconds end = states[slice.stack] == StackState::unsampled ? slice.start : slice.end;
    track.reach.push_back(track.reach.empty() ? end : std::max(track.reach.back(), end));
  }
  return tracks;
}

}  // namespace

Tracks::Tracks(const Profile& tracked)
    : profile(tracked),
      timeline(tracked.timeline.value()),
      recorded(timeline.recorded_in(timeline.extent())),
      is_wall(tracked.measure.name == "wall"),
      threads(tracked),
      grouping(tracked, {}),
      paths(tracked, grouping),
      states(states_of_stacks(tracked)),
      queued(queued_stacks(tracked)),
      of_threads(tracks_of(tracked, threads, states)),
      last_visit_(grouping.names().size()) {}

std::span<const Slice* const> Tracks::around(Index thread, const Span& span) const {
  const Track& track = of_threads[thread];
  const auto first =
      track.slices.begin() + (std::ranges::lower_bound(track.reach, span.start) - track.reach.begin());
  return {first, std::partition_point(first, track.slices.end(),
                                      [&](const Slice* slice) { return slice->start < span.end; })};
}

}  // namespace sampler::output
