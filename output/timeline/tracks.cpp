#include "output/timeline/tracks.h"

#include <algorithm>

namespace sampler::output {
namespace {

std::vector<Tracks::Track> tracks_of(const Profile& profile, const Threads& threads) {
  std::vector<Tracks::Track> tracks(threads.all().size());
  for (Index stack = 0; stack < profile.stacks.size(); ++stack)
    tracks[threads.of(profile.stacks[stack])].stacks.push_back(stack);
  for (const Slice& slice : profile.timeline.value().slices) {
    Tracks::Track& track = tracks[threads.of(profile.stacks[slice.stack])];
    track.slices.push_back(&slice);
    track.longest = std::max(track.longest, slice.length());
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
      of_threads(tracks_of(tracked, threads)),
      last_visit_(grouping.names().size()) {}

std::span<const Slice* const> Tracks::around(Index thread, const Span& span) const {
  const Track& track = of_threads[thread];
  const auto first_from = [&](Nanoseconds time) {
    return std::ranges::partition_point(track.slices, [&](const Slice* slice) { return slice->start < time; });
  };
  return {first_from(span.start - track.longest), first_from(span.end)};
}

}  // namespace sampler::output
