#include <algorithm>
#include <cmath>
#include <map>

#include "output/timeline/detectors.h"
#include "output/timeline/episodes.h"

namespace sampler::output {
namespace {

constexpr Index all_threads = UINT32_MAX;

struct Use {
  double weight = 0;
  double samples = 0;
};

template <typename Visit>
void for_each_in_state(const Tracks& tracks, Index thread, StackState state, const Visit& visit) {
  const auto consider = [&](const Slice& slice) {
    if (tracks.states[slice.stack] == state) visit(slice);
  };
  if (thread == all_threads) {
    std::ranges::for_each(tracks.timeline.slices, consider);
  } else {
    for (const Slice* slice : tracks.of_threads[thread].slices) consider(*slice);
  }
}

// `cores` is the level.
void scan_by_clock(const Tracks& tracks, Index thread, StackState state, double cores,
                   std::vector<Episode>& found) {
  EpisodeScanner scanner(thread, cores);
  for_each_in_state(tracks, thread, state, [&](const Slice& slice) {
    scanner.add(slice, {static_cast<double>(slice.start)}, {static_cast<double>(slice.end)}, found);
  });
  scanner.finish(found);
}

// Those with a good part of that state's time in the span, the one with the most first.
std::vector<Index> threads_in(const Tracks& tracks, const Span& span, StackState state) {
  std::multimap<Weight, Index, std::greater<>> by_weight;
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread) {
    Weight weight = 0;
    for (const Slice* slice : tracks.around(thread, span))
      weight += tracks.states[slice->stack] == state ? part_in(*slice, span).weight : 0;
    if (weight > 0) by_weight.emplace(weight, thread);
  }
  std::vector<Index> threads;
  for (const auto& [weight, thread] : by_weight) {
    if (weight >= by_weight.begin()->first / 4) threads.push_back(thread);
  }
  return threads;
}

// 0 unless it is both large and more than chance. A thread that is queued for a core gains time, but no samples.
double excess_of_burst(const Episode& episode, const Use& whole, Nanoseconds recorded) {
  constexpr Nanoseconds briefest = 80 * millisecond;
  const double scale = episode.width() / std::max(static_cast<double>(recorded) - episode.width(), 1.0);
  const double usual = (whole.weight - episode.weight) * scale;
  const double expected = std::max((whole.samples - episode.samples) * scale, 0.5);
  const bool is_large = episode.length() >= briefest && episode.weight >= 2 * usual &&
                        episode.weight - usual >= 0.35 * episode.width() && episode.samples >= 1.5 * expected;
  const double evidence = episode.samples * std::log(episode.samples / expected) - episode.samples + expected;
  return is_large && evidence >= least_evidence ? episode.weight - usual : 0;
}

// "worker-" for "worker-12", so that a pool's threads are judged together.
std::string pool_of(const Tracks& tracks, Index thread) {
  std::string name(label_of(tracks.profile.label_sets[tracks.threads.all()[thread].labels], label::thread));
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

}  // namespace

void detect_bursts(const Tracks& tracks, std::vector<Spike>& spikes) {
  std::map<Index, Use> uses;
  std::map<std::optional<std::string>, std::vector<Episode>> by_pool;
  const auto scan = [&](Index thread, std::vector<Episode>& found) {
    Use& use = uses[thread];
    for_each_in_state(tracks, thread, StackState::running, [&](const Slice& slice) {
      use = {use.weight + static_cast<double>(slice.weight), use.samples + slice.samples};
    });
    const double usual = use.weight / static_cast<double>(tracks.recorded);
    scan_by_clock(tracks, thread, StackState::running, usual + std::max(0.25, usual / 2), found);
  };
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread)
    scan(thread, by_pool[pool_of(tracks, thread)]);
  if (tracks.of_threads.size() > 1) scan(all_threads, by_pool[std::nullopt]);

  for (auto& [pool, episodes] : by_pool) {
    for (const Episode& episode : exceptional(std::move(episodes), tracks.recorded)) {
      const double excess = excess_of_burst(episode, uses[episode.thread], tracks.recorded);
      if (excess <= 0) continue;
      Spike spike = {episode, Spike::Kind::burst,
                     pool ? std::vector{episode.thread} : threads_in(tracks, episode, StackState::running)};
      spike.excess = std::llround(excess);
      if (!spike.threads.empty()) spikes.push_back(std::move(spike));
    }
  }
}

void detect_collections(const Tracks& tracks, std::vector<Spike>& spikes) {
  constexpr double fewest_samples = 5;
  std::vector<Episode> episodes;
  scan_by_clock(tracks, all_threads, StackState::collecting, 0.2, episodes);
  for (const Episode& episode : exceptional(std::move(episodes), tracks.recorded)) {
    Spike spike = {episode, Spike::Kind::gc, threads_in(tracks, episode, StackState::collecting)};
    spike.excess = episode.length();
    if (episode.samples >= fewest_samples && !spike.threads.empty()) spikes.push_back(std::move(spike));
  }
}

}  // namespace sampler::output
