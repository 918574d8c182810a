#include "output/timeline/spikes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "output/timeline/detectors.h"
#include "output/timeline/episodes.h"
#include "output/timeline/spike_names.h"

namespace sampler::output {
namespace {

constexpr std::size_t most_spikes = 100;

// A program that starts or exits does work that it never does again.
bool is_start_or_exit(const Profile& profile, const Spike& spike) {
  constexpr Nanoseconds margin = 100 * millisecond;
  if (spike.kind == Spike::Kind::stall || spike.kind == Spike::Kind::gc) return false;
  const Span extent = profile.timeline.value().extent();
  const bool has_exited = profile.statistics && profile.statistics->ended_by == "exit";
  return (extent.start == 0 && (spike.start < margin || spike.end < 3 * margin)) ||
         (has_exited && spike.end > extent.end - margin && spike.length() < 2 * margin);
}

bool lies_mostly_in(const Span& span, const Span& other) { return 2 * overlap(span, other) > span.length(); }

bool has_thread(const Spike& spike, Index thread) { return std::ranges::count(spike.threads, thread) > 0; }

void add_threads(Spike& spike, const Spike& other) {
  for (const Index thread : other.threads) {
    if (!has_thread(spike, thread)) spike.threads.push_back(thread);
  }
}

// `absorbs(kept, spike)` says whether an earlier one stands for this one too.
template <typename Absorbs>
std::vector<Spike> distinct(std::vector<Spike> spikes, std::size_t most, const Absorbs& absorbs) {
  std::vector<Spike> kept;
  for (Spike& spike : spikes) {
    const bool is_new = std::ranges::none_of(kept, [&](Spike& earlier) { return absorbs(earlier, spike); });
    if (is_new && kept.size() < most) kept.push_back(std::move(spike));
  }
  return kept;
}

// One event is seen in each function of its stack, and by several detectors.
bool is_seen_again(Spike& kept, const Spike& spike) {
  // The usual work takes longer without a core, which looks like a change. Anything else is an event of its own.
  if (kept.kind == Spike::Kind::queued) {
    return spike.kind == Spike::Kind::change && has_thread(kept, spike.threads.front()) &&
           lies_mostly_in(spike, kept) && lies_mostly_in(kept, spike);
  }
  if (!lies_mostly_in(spike, kept)) {
    return kept.kind != Spike::Kind::gc && lies_mostly_in(kept, spike) && has_thread(kept, spike.threads.front());
  }
  // A collection stops other threads too.
  if (kept.kind == Spike::Kind::gc) add_threads(kept, spike);
  if (!has_thread(kept, spike.threads.front()) && !has_thread(spike, kept.threads.front())) return false;
  // Such as the fsync that ends a large write.
  const bool is_work = kept.kind == Spike::Kind::change || kept.kind == Spike::Kind::burst;
  if (is_work && spike.kind == Spike::Kind::stall && spike.length() + briefest_spike < kept.length()) return false;
  if (kept.kind == Spike::Kind::change && spike.kind == Spike::Kind::burst && lies_mostly_in(kept, spike))
    kept.kind = Spike::Kind::burst;
  return true;
}

bool is_in_another_thread(Spike& kept, const Spike& spike) {
  // A goroutine or a task may move to another thread in the middle of its work.
  const Span nearby = {kept.start - briefest_spike / 2, kept.end + briefest_spike / 2};
  if (kept.name == spike.name && kept.kind != Spike::Kind::stall && !has_thread(kept, spike.threads.front()) &&
      overlap(nearby, spike) > 0 && overlap(kept, spike) < briefest_spike / 2) {
    kept.start = std::min(kept.start, spike.start);
    kept.end = std::max(kept.end, spike.end);
    add_threads(kept, spike);
    return true;
  }
  if (!lies_mostly_in(spike, kept) || kept.threads.front() == spike.threads.front()) return false;
  // Where a thread was is known, which says more than that another one was not running.
  if (kept.name != spike.name) return spike.name == off_cpu;
  add_threads(kept, spike);
  return true;
}

// A job that goes through phases, as a compiler does, has no usual work from which they would differ.
void drop_phases(std::vector<Spike>& spikes, Nanoseconds recorded) {
  std::map<Index, std::vector<Span>> of_threads;
  for (const Spike& spike : spikes) {
    if (spike.kind == Spike::Kind::change) of_threads[spike.threads.front()].push_back(spike);
  }
  std::map<Index, Nanoseconds> covered;
  for (auto& [thread, spans] : of_threads) {
    for (const Span& span : joined(std::move(spans))) covered[thread] += span.length();
  }
  std::erase_if(spikes, [&](const Spike& spike) {
    return spike.kind == Spike::Kind::change && covered[spike.threads.front()] > recorded / 2;
  });
}

}  // namespace

std::vector<Spike> find_spikes(const Profile& profile) {
  if (!profile.timeline || profile.timeline->recorded_in(profile.timeline->extent()) == 0) return {};
  const Tracks tracks(profile);
  std::vector<Spike> spikes;
  for (const auto detect : {detect_collections, detect_changes, detect_stalls, detect_bursts, detect_starvation})
    detect(tracks, spikes);
  std::erase_if(spikes, [&](const Spike& spike) { return is_start_or_exit(profile, spike); });

  // A collection or the lack of a core explains what else is seen during it, and a function has sharper edges than
  // a level of use.
  const auto rank = [](const Spike& spike) {
    return std::tuple(spike.kind == Spike::Kind::gc, spike.kind == Spike::Kind::queued,
                      spike.kind == Spike::Kind::burst ? spike.excess / 3 * 2 : spike.excess);
  };
  std::stable_sort(spikes.begin(), spikes.end(), [&](const Spike& a, const Spike& b) { return rank(a) > rank(b); });
  spikes = distinct(std::move(spikes), 10 * most_spikes, is_seen_again);
  drop_phases(spikes, tracks.recorded);
  name_spikes(tracks, spikes);
  std::stable_sort(spikes.begin(), spikes.end(),
                   [](const Spike& a, const Spike& b) { return a.excess > b.excess; });
  return distinct(std::move(spikes), most_spikes, is_in_another_thread);
}

std::vector<SpikeRecord> records_of(const Profile& profile, const std::vector<Spike>& spikes) {
  if (spikes.empty()) return {};
  const Threads threads(profile);
  std::vector<SpikeRecord> records;
  for (const Spike& spike : spikes) {
    const Labels& labels = profile.label_sets[threads.all()[spike.threads.front()].labels];
    records.push_back({in_seconds(spike.start), in_seconds(spike.length()),
                       std::string(label_of(labels, label::thread)), spike.name, std::string(name_of(spike.kind)),
                       number_in(labels, label::process_id), number_in(labels, label::thread_id),
                       spike.threads.size(), in_seconds(spike.excess), spike.wait, spike.caller, spike.stack});
  }
  return records;
}

std::vector<Span> find_collections(const Profile& profile) {
  if (!profile.timeline) return {};
  const std::vector<StackState> states = states_of_stacks(profile);
  std::vector<Span> spans;
  for (const Slice& slice : profile.timeline->slices) {
    // One that was joined from several may cover the time between two collections.
    const bool is_dense = slice.weight >= slice.length() / 2;
    if (states[slice.stack] == StackState::collecting && is_dense) spans.push_back(slice);
  }
  return joined(std::move(spans), 2 * std::min(profile.period, one_second));
}

}  // namespace sampler::output
