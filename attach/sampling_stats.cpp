#include "attach/sampling_stats.h"

namespace sampler::attach {

void SamplingStats::append(const SamplingStats& later) {
  const auto taken = [](const SamplingStats& stats) { return stats.event_samples + stats.stops.count(); };
  if (engine.empty()) processes = later.processes;
  if (engine.empty() || taken(later) > taken(*this)) engine = later.engine;
  ending = later.ending;
  end = later.end;
  clock_lead = later.clock_lead;
  duration += later.duration;
  if (later.cpu_used) cpu_used = cpu_used.value_or(Duration()) + *later.cpu_used;
  queued += later.queued;
  for (const auto& [cgroup, more] : later.throttling) {
    Throttling& sum = throttling[cgroup];
    sum = {more.cores, sum.periods + more.periods, sum.throttled_periods + more.throttled_periods,
           sum.time + more.time};
  }
  ticks += later.ticks;
  missed_ticks += later.missed_ticks;
  new_processes += later.new_processes;
  event_samples += later.event_samples;
  bpf_samples += later.bpf_samples;
  copies_left_to_stops += later.copies_left_to_stops;
  missing_copies += later.missing_copies;
  event_period = later.event_period;
  lost_records += later.lost_records;
  kernel_time_unseen |= later.kernel_time_unseen;
  outliving_children = later.outliving_children;
  stops.add(later.stops);
  spared_stops += later.spared_stops;
  refused_stops += later.refused_stops;
  restarted_calls += later.restarted_calls;
  shortened_calls += later.shortened_calls;
  ticks_over_quota += later.ticks_over_quota;
  may_still_hold |= later.may_still_hold;
  was_requested |= later.was_requested;
  add_problems_of(later);
}

void SamplingStats::add_problems_of(const SamplingStats& other) {
  threads_were_many |= other.threads_were_many;
  if (!engine_problem) engine_problem = other.engine_problem;
  if (!kernel_frames_problem) kernel_frames_problem = other.kernel_frames_problem;
  if (!brief_work_problem) brief_work_problem = other.brief_work_problem;
  if (!copies_problem) copies_problem = other.copies_problem;
  refusals.add(other.refusals);
  for (const auto& [hazard, threads] : other.unstopped_threads) unstopped_threads[hazard] += threads;
  events_stood_in |= other.events_stood_in;
  nothing_stood_in |= other.nothing_stood_in;
  rings_were_full |= other.rings_were_full;
  calls_were_hidden |= other.calls_were_hidden;
  for (const ThreadLabel& thread : other.shortened_threads) {
    if (shortened_threads.size() < most_named_threads) shortened_threads.push_back(thread);
  }
}

}  // namespace sampler::attach
