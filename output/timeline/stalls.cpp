#include <algorithm>
#include <map>
#include <unordered_map>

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

// The same for all stacks that differ only in the kernel's frames and the wait.
std::size_t call_of(const Tracks& tracks, Index stack) {
  std::size_t hash = 0;
  for (const std::string_view name : user_path(tracks.profile, tracks.profile.stacks[stack]))
    hash = hash_of(hash, name);
  return hash;
}

// One call, such as a large fsync, may run and wait many times. Calls that no sample has come between look like one
// too, so it must be far longer than such runs usually are.
void detect_long_calls(const Tracks& tracks, Index thread, std::vector<Spike>& spikes) {
  constexpr double least_factor = 8;
  constexpr std::size_t fewest_runs = 10;
  const Tracks::Track& track = tracks.of_threads[thread];
  const auto is_on_disk = [&](Index stack) { return tracks.states[stack] == StackState::disk; };
  if (tracks.timeline.grain > 0 || std::ranges::none_of(track.stacks, is_on_disk)) return;
  std::unordered_map<Index, std::size_t> calls;
  std::map<std::size_t, std::vector<Episode>> runs;  // their weight is that of their waits
  for (const Index stack : track.stacks) {
    calls[stack] = call_of(tracks, stack);
    if (is_on_disk(stack)) runs[calls[stack]];
  }
  std::optional<std::size_t> last_call;
  for (const Slice* slice : track.slices) {
    const std::size_t call = calls[slice->stack];
    const bool goes_on = std::exchange(last_call, call) == call;
    const auto found = runs.find(call);
    if (found == runs.end()) continue;
    Episode& run = goes_on ? found->second.back() : found->second.emplace_back(Episode{*slice, thread});
    run.end = std::max(run.end, slice->end);
    run.amount.weight += is_on_disk(slice->stack) ? static_cast<double>(slice->weight) : 0;
  }
  for (const auto& [call, all] : runs) {
    const std::vector<Episode> longest = exceptional(all, tracks.recorded);
    if (all.size() < fewest_runs + longest.size() || longest.empty()) continue;
    Amount usual;
    for (const Episode& run : all) {
      const auto length = static_cast<double>(run.length());
      if (run.length() < longest.back().length()) usual = usual + Amount{0, length, length * length};
    }
    for (const Episode& run : longest) {
      const auto length = static_cast<double>(run.length());
      if (length >= least_factor * usual.run_length() && run.amount.weight >= length / 5)
        add_stall(run, run.length(), spikes);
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
  if (tracks.is_wall) detect_long_waits(tracks, spikes);
  if (tracks.timeline.has_holes) return;
  for (Index thread = 0; thread < tracks.of_threads.size(); ++thread)
    (tracks.is_wall ? detect_long_calls : detect_gaps)(tracks, thread, spikes);
}

}  // namespace sampler::output
