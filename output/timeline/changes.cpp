#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "output/profile/frames.h"
#include "output/query/provenance.h"
#include "output/timeline/detectors.h"
#include "output/timeline/episodes.h"

namespace sampler::output {
namespace {

// Idle time counts for little, so that a thread which shares its core is judged by the time that it gets.
constexpr double weight_of_idle_time = 0.1;

bool is_programs_work(StackState state) { return state == StackState::running || is_wait(state); }

// That of `samples` draws, of which `share` hit what has the chance `usual`.
double evidence_of_share(double share, double usual, double samples) {
  const double misses = share < 1 ? (1 - share) * std::log((1 - share) / (1 - usual)) : 0;
  return samples * (share * std::log(share / usual) + misses);
}

// As the stack of a finaliser or a timer thread is.
bool is_runtimes_own(const Profile& profile, const Stack& stack) {
  bool has_runtime = false;
  for (const Index index : stack.locations) {
    const Location& location = profile.locations[index];
    const Function& function = profile.functions[location.lines.back().function];
    if (is_own_code(profile, location, function)) return false;
    has_runtime |= function.kind == code::runtime || function.name.starts_with("runtime.");
  }
  return has_runtime;
}

class ChangeDetector {
 public:
  explicit ChangeDetector(const Tracks& tracks)
      : tracks_(tracks),
        episodes_(tracks.grouping.names().size()),
        scanners_(episodes_.size()),
        weights_(episodes_.size()),
        watched_of_stack_(tracks.profile.stacks.size()),
        ends_(tracks.of_threads.size()) {}

  void detect(std::vector<Spike>& spikes) {
    for (Index thread = 0; thread < tracks_.of_threads.size(); ++thread) scan(thread);
    for (Index name = 0; name < episodes_.size(); ++name) {
      const std::vector<Episode> episodes = exceptional(std::move(episodes_[name]), tracks_.recorded);
      std::unordered_map<Index, Amount> in_episodes;  // by thread
      for (const Episode& episode : episodes)
        in_episodes[episode.thread] = in_episodes[episode.thread] + episode.amount;
      for (const Episode& episode : episodes) {
        const Amount& total = totals_.at(key_of(episode.thread, name));
        const Amount usual = total - in_episodes[episode.thread];
        const double excess =
            may_be_aliasing(episode, usual) ? 0 : excess_of(episode, total.weight, usual.run_length());
        if (excess > 0) add_spike(episode, excess, spikes);
      }
    }
  }

 private:
  static std::uint64_t key_of(Index thread, Index name) { return std::uint64_t{thread} << 32 | name; }

  // Slices that have been joined overlap, and only the clock then tells how dense they are.
  template <typename Visit>
  Position for_each_slice(const Tracks::Track& track, const Visit& visit) const {
    Position at;
    Nanoseconds reached = tracks_.timeline.extent().start;
    for (const Slice* slice : track.slices) {
      if (tracks_.states[slice->stack] == StackState::unsampled) continue;
      at.time += weight_of_idle_time * static_cast<double>(std::max<Nanoseconds>(slice->start - reached, 0));
      reached = std::max(reached, slice->end);
      const Position from = at;
      at = {at.time + static_cast<double>(slice->weight), at.samples + slice->samples};
      if (tracks_.timeline.grain == 0) {
        visit(*slice, from, at);
      } else {
        visit(*slice, {static_cast<double>(slice->start), from.samples},
              {static_cast<double>(slice->end), at.samples});
      }
    }
    if (tracks_.timeline.grain != 0) at.time = static_cast<double>(tracks_.recorded);
    return at;
  }

  // Returns the functions that have enough time for an episode, and yet are not what the thread mostly does.
  std::vector<Index> choose_functions(Index thread) {
    std::vector<Index> names;
    const std::vector<Index>& stacks = tracks_.of_threads[thread].stacks;
    for (const Index stack : stacks) {
      const auto weight = static_cast<double>(tracks_.profile.stacks[stack].weight);
      if (!is_programs_work(tracks_.states[stack]) || weight == 0) continue;
      tracks_.for_each_function(stack, [&](Index name, std::size_t) {
        if (weights_[name] == 0) names.push_back(name);
        weights_[name] += weight;
      });
    }
    std::erase_if(names, [&](Index name) {
      const double share = weights_[name] / ends_[thread].time;
      const bool is_watched = weights_[name] >= briefest_spike / 4.0 && share <= 0.5 &&
                              tracks_.grouping.names()[name] != marker::incomplete;
      if (is_watched) scanners_[name] = EpisodeScanner(thread, share + 0.35 * (1 - share));
      if (!is_watched) weights_[name] = 0;
      return !is_watched;
    });
    watched_.clear();
    for (const Index stack : stacks) {
      const std::size_t first = watched_.size();
      if (is_programs_work(tracks_.states[stack]) && !names.empty()) {
        tracks_.for_each_function(stack, [&](Index name, std::size_t) {
          if (weights_[name] > 0) watched_.push_back(name);
        });
      }
      watched_of_stack_[stack] = {first, watched_.size()};
    }
    return names;
  }

  void scan(Index thread) {
    const Tracks::Track& track = tracks_.of_threads[thread];
    ends_[thread] = for_each_slice(track, [](const Slice&, const Position&, const Position&) {});
    const std::vector<Index> names = choose_functions(thread);
    for_each_slice(track, [&](const Slice& slice, const Position& from, const Position& to) {
      for (auto [next, end] = watched_of_stack_[slice.stack]; next < end; ++next)
        scanners_[watched_[next]].add(slice, from, to, episodes_[watched_[next]]);
    });
    for (const Index name : names) {
      scanners_[name].finish(episodes_[name]);
      totals_[key_of(thread, name)] = scanners_[name].total();
      weights_[name] = 0;
    }
  }

  // A perf event keeps one period for up to 250 samples. A loop of just that length is then seen at one point only.
  bool may_be_aliasing(const Episode& episode, const Amount& usual) const {
    const Profile& profile = tracks_.profile;
    const Nanoseconds longest = 260 * std::clamp(profile.period, millisecond, one_second);
    return profile.statistics && profile.statistics->engine == "perf" && episode.length() < longest &&
           usual.weight > 0.02 * ends_[episode.thread].time && usual.run_length() < 50;
  }

  // 0 unless it is both large and more than chance. One heavy sample, as after a delay, is neither.
  double excess_of(const Episode& episode, double total, double usual_run) const {
    constexpr double fewest_samples = 8;
    const Position& end = ends_[episode.thread];
    const double samples = episode.to.samples - episode.from.samples;
    if (episode.amount.samples < fewest_samples || end.time <= episode.width()) return 0;
    const double usual =
        std::max((total - episode.amount.weight) / (end.time - episode.width()), 1 / (end.samples + 2));
    const double share = std::min(episode.density(), episode.amount.samples / samples);
    const bool stands_out =
        share - usual >= 0.4 && evidence_of_share(share, usual, samples / usual_run) >= least_evidence;
    return stands_out ? episode.amount.weight - usual * episode.width() : 0;
  }

  // A thread that waits for work longer than usual mostly just has none, or is queued for a core after its sleep.
  bool is_mere_rest(const Episode& episode, const Slice& longest) const {
    constexpr std::ptrdiff_t signs_of_work = 10;
    const bool is_usual_place = tracks_.profile.stacks[longest.stack].weight > episode.length() + briefest_spike;
    const Span before = {episode.start - one_second, episode.start};
    const auto is_before = [&](const Slice* slice) { return slice->end > before.start; };
    return is_runtimes_own(tracks_.profile, tracks_.profile.stacks[longest.stack]) ||
           episode.length() < (is_usual_place ? 280 : 150) * millisecond ||
           std::ranges::count_if(tracks_.around(episode.thread, before), is_before) < signs_of_work;
  }

  void add_spike(const Episode& episode, double excess, std::vector<Spike>& spikes) const {
    std::unordered_map<StackState, Weight> weights;
    Weight all = 0;
    Weight blocked = 0;
    Slice longest;
    for (const Slice* slice : tracks_.around(episode.thread, episode)) {
      const Slice part = part_in(*slice, episode);
      weights[tracks_.states[part.stack]] += part.weight;
      all += part.weight;
      blocked += is_wait(tracks_.states[part.stack]) ? part.weight : 0;
      if (part.weight > longest.weight) longest = part;
    }
    if (weights[StackState::event_loop] > all / 2) return;
    const bool is_idle = weights[StackState::event_loop] + weights[StackState::idle] > all / 2;
    if (is_idle && is_mere_rest(episode, longest)) return;
    Spike& spike = spikes.emplace_back(
        Spike{episode, blocked > all / 4 * 3 ? Spike::Kind::stall : Spike::Kind::change, {episode.thread}});
    spike.excess = std::llround(is_idle ? excess / 2 : excess);
  }

  const Tracks& tracks_;
  std::vector<std::vector<Episode>> episodes_;  // by name, in all threads
  std::unordered_map<std::uint64_t, Amount> totals_;
  // For the thread that is being scanned.
  std::vector<EpisodeScanner> scanners_;  // by name
  std::vector<double> weights_;           // by name; 0 unless it is watched
  std::vector<Index> watched_;
  std::vector<std::pair<std::size_t, std::size_t>> watched_of_stack_;  // where each has its names in that
  std::vector<Position> ends_;                                         // by thread
};

}  // namespace

void detect_changes(const Tracks& tracks, std::vector<Spike>& spikes) { ChangeDetector(tracks).detect(spikes); }

}  // namespace sampler::output
