#include <algorithm>
#include <cmath>

#include "output/timeline/detectors.h"
#include "output/timeline/episodes.h"

namespace sampler::output {
namespace {

struct Demand {
  double running = 0;
  double queued = 0;
};

Demand demand_in(const Tracks& tracks, Index thread, const Span& span) {
  Demand demand;
  for (const Slice* slice : tracks.around(thread, span)) {
    if (is_wait(tracks.states[slice->stack])) continue;
    (tracks.queued[slice->stack] ? demand.queued : demand.running) +=
        static_cast<double>(part_in(*slice, span).weight);
  }
  return demand;
}

// 0 unless it is large. The host's other work queues a thread now and then, so only a long stretch counts.
double excess_of_queueing(const Tracks& tracks, const Episode& episode, const Demand& whole) {
  constexpr Nanoseconds briefest = 300 * millisecond;
  constexpr double least_rise = 0.55;
  if (episode.length() < std::max(briefest, 2 * tracks.timeline.grain)) return 0;
  const auto length = static_cast<double>(episode.length());
  const double scale = length / std::max(static_cast<double>(tracks.recorded) - length, 1.0);
  const Demand inside = demand_in(tracks, episode.thread, episode);
  const double excess = inside.queued - (whole.queued - inside.queued) * scale;
  // A thread that also runs more than usual queues because it has more to do, and that is the news.
  const bool has_more_work = inside.running > 1.25 * (whole.running - inside.running) * scale + 0.02 * length;
  return excess >= least_rise * length && !has_more_work ? excess : 0;
}

}  // namespace

void detect_starvation(const Tracks& tracks, std::vector<Spike>& spikes) {
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread) {
    const Tracks::Track& track = tracks.of_threads[thread];
    if (std::ranges::none_of(track.stacks, [&](Index stack) { return tracks.queued[stack]; })) continue;
    const Demand whole = demand_in(tracks, thread, tracks.timeline.extent());
    const double usual = whole.queued / static_cast<double>(tracks.recorded);
    EpisodeScanner scanner(thread, usual + 0.35 * (1 - usual));
    std::vector<Episode> found;
    for (const Slice* slice : track.slices) {
      if (tracks.queued[slice->stack] && tracks.states[slice->stack] != StackState::unsampled)
        scanner.add(*slice, {static_cast<double>(slice->start)}, {static_cast<double>(slice->end)}, found);
    }
    scanner.finish(found);
    for (const Episode& episode : exceptional(std::move(found), tracks.recorded)) {
      const double excess = excess_of_queueing(tracks, episode, whole);
      // It ranks below what the program did itself, as a gap in CPU time does.
      if (excess > 0)
        spikes.emplace_back(Spike{episode, Spike::Kind::queued, {thread}}).excess = std::llround(excess / 4);
    }
  }
}

}  // namespace sampler::output
