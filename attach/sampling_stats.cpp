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
  ticks += later.ticks;
  missed_ticks += later.missed_ticks;
  new_processes += later.new_processes;
  event_samples += later.event_samples;
  lost_records += later.lost_records;
  kernel_time_unseen |= later.kernel_time_unseen;
  threads_were_many |= later.threads_were_many;
  if (!engine_problem) engine_problem = later.engine_problem;
  if (!refused_child) refused_child = later.refused_child;
  outliving_children = later.outliving_children;
  stops.add(later.stops);
  spared_stops += later.spared_stops;
  refused_stops += later.refused_stops;
  restarted_calls += later.restarted_calls;
  shortened_calls += later.shortened_calls;
  for (const auto& [hazard, threads] : later.unstopped_threads) unstopped_threads[hazard] += threads;
  ticks_over_quota += later.ticks_over_quota;
  events_stood_in |= later.events_stood_in;
  nothing_stood_in |= later.nothing_stood_in;
  rings_were_full |= later.rings_were_full;
  calls_were_hidden |= later.calls_were_hidden;
  may_still_hold |= later.may_still_hold;
  for (const ThreadLabel& thread : later.shortened_threads) {
    if (shortened_threads.size() < most_named_threads) shortened_threads.push_back(thread);
  }
}

}  // namespace sampler::attach
