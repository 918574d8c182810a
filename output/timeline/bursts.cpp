#include <algorithm>
#include <cmath>
#include <map>

#include "output/timeline/detectors.h"
#include "output/timeline/episodes.h"

namespace sampler::output {
namespace {

constexpr Index all_threads = UINT32_MAX;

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

// `cores` is the level. Returns all that it has seen.
Amount scan_by_clock(const Tracks& tracks, Index thread, StackState state, double cores,
                     std::vector<Episode>& found) {
  EpisodeScanner scanner(thread, cores);
  for_each_in_state(tracks, thread, state, [&](Slice slice) {
    // Time in the queue shows that the thread had work, but not that it had more of it.
    if (tracks.queued[slice.stack]) slice.samples = 0;
    scanner.add(slice, {static_cast<double>(slice.start)}, {static_cast<double>(slice.end)}, found);
  });
  scanner.finish(found);
  return scanner.total();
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
double excess_of_burst(const Episode& episode, const Amount& whole, double usual_run, Nanoseconds recorded) {
  constexpr Nanoseconds briefest = 80 * millisecond;
  const double scale = episode.width() / std::max(static_cast<double>(recorded) - episode.width(), 1.0);
  const double usual = (whole.weight - episode.amount.weight) * scale;
  const double expected = std::max((whole.samples - episode.amount.samples) * scale, 0.5);
  const bool is_large = episode.length() >= briefest && episode.amount.weight >= 2 * usual &&
                        episode.amount.weight - usual >= 0.35 * episode.width() &&
                        episode.amount.samples >= 1.5 * expected;
  const double evidence =
      episode.amount.samples * std::log(episode.amount.samples / expected) - episode.amount.samples + expected;
  return is_large && evidence / usual_run >= least_evidence ? episode.amount.weight - usual : 0;
}

// "worker-" for "worker-12", so that a pool's threads are judged together.
std::string pool_of(const Tracks& tracks, Index thread) {
  std::string name(label_of(tracks.profile.label_sets[tracks.threads.all()[thread].labels], label::thread));
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

}  // namespace

void detect_bursts(const Tracks& tracks, std::vector<Spike>& spikes) {
  std::map<Index, Amount> totals;
  std::map<std::optional<std::string>, std::vector<Episode>> by_pool;
  const auto scan = [&](Index thread, std::vector<Episode>& found) {
    double usual = 0;
    for_each_in_state(tracks, thread, StackState::running, [&](const Slice& slice) {
      usual += static_cast<double>(slice.weight) / static_cast<double>(tracks.recorded);
    });
    totals[thread] = scan_by_clock(tracks, thread, StackState::running, usual + std::max(0.25, usual / 2), found);
    return usual;
  };
  // A thread that is always busy has no part in how the use of all of them varies.
  Amount varying;
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread) {
    if (scan(thread, by_pool[pool_of(tracks, thread)]) < 0.5) varying = varying + totals[thread];
  }
  if (tracks.of_threads.size() > 1) scan(all_threads, by_pool[std::nullopt]);

  for (auto& [pool, found] : by_pool) {
    const std::vector<Episode> episodes = exceptional(std::move(found), tracks.recorded);
    std::map<Index, Amount> in_episodes;
    for (const Episode& episode : episodes)
      in_episodes[episode.thread] = in_episodes[episode.thread] + episode.amount;
    for (const Episode& episode : episodes) {
      const Amount& total = totals[episode.thread];
      const double usual_run = (pool ? total - in_episodes[episode.thread] : varying).run_length();
      const double excess = excess_of_burst(episode, total, usual_run, tracks.recorded);
      if (excess <= 0) continue;
      Spike spike = {episode, Spike::Kind::burst,
                     pool ? std::vector{episode.thread} : threads_in(tracks, episode, StackState::running)};
      spike.excess = std::llround(excess);
      if (!spike.threads.empty()) spikes.push_back(std::move(spike));
    }
  }
}

void detect_collections(const Tracks& tracks, std::vector<Spike>& spikes) {
  constexpr double fewest_in_pause = 5;
  std::vector<Episode> episodes;
  scan_by_clock(tracks, all_threads, StackState::collecting, 0.2, episodes);
  for (const Episode& episode : exceptional(std::move(episodes), tracks.recorded)) {
    Spike spike = {episode, Spike::Kind::gc, threads_in(tracks, episode, StackState::collecting)};
    spike.excess = episode.length();
    if (episode.amount.samples >= fewest_in_pause && !spike.threads.empty()) spikes.push_back(std::move(spike));
  }
}

}  // namespace sampler::output
