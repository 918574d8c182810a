#include "cli/recorder/flight_recorder.h"

#include "cli/log.h"
#include "cli/summary/process_summary.h"
#include "cli/summary/running_summary.h"
#include "output/reports/report.h"

namespace sampler::cli {

using namespace std::chrono_literals;

attach::Duration FlightRecorder::interval_for(const RecordOptions& options) {
  const attach::Duration segment = options.flight.last.value() / segments_in_ring;
  // Conditions are judged at the end of each.
  const attach::Duration longest = options.flight.conditions.empty() ? 60s : 1s;
  return std::max<attach::Duration>({std::min(segment, longest), 100ms, options.sampling.period});
}

FlightRecorder::FlightRecorder(const RecordOptions& options)
    : last_(options.flight.last.value().count()),
      stores_times_(!options.no_timeline),
      triggers_(options.flight.conditions, last_) {}

std::optional<output::Triggers::Onset> FlightRecorder::add(Recording::Result interval) {
  output::Profile& profile = interval.profile;
  triggers_.add(profile, interval.details.sampling.cpu_used);
  if (!stores_times_) output::for_each_measure(profile, [](output::Profile& part) { part.timeline.reset(); });
  end_ += profile.duration.count();
  date_of_end_ = profile.started + profile.duration;
  // The parts must meet, even if the system's clock has been set meanwhile.
  if (!std::exchange(is_open_, true)) open_.profile.started = profile.started;
  profile.started = open_.profile.started + open_.profile.duration;
  open_.profile.duration += profile.duration;
  add_interval(open_.summary, open_.details, interval.summary, interval.details);
  open_stacks_.add(std::move(profile));
  // An interval can be a little short of its length.
  if (open_.profile.duration.count() >= last_ / segments_in_ring / 10 * 9) close_segment();

  const output::Triggers::Onset* onset = triggers_.waiting();
  const output::Nanoseconds needed_from = std::min(end_ - last_, onset != nullptr ? onset->needs_from : end_);
  while (!segments_.empty() && start_ + segments_.front().profile.duration.count() <= needed_from) forget_oldest();
  return triggers_.take_due();
}

void FlightRecorder::close_segment() {
  if (!std::exchange(is_open_, false)) return;
  open_.profile = open_stacks_.take();
  if (open_.profile.timeline) open_.profile.timeline->slices.shrink_to_fit();
  segments_.push_back(std::exchange(open_, {}));
  keep_within_budget();
}

void FlightRecorder::forget_oldest() {
  start_ += segments_.front().profile.duration.count();
  forgotten_.add_problems_of(segments_.front().details.sampling);
  segments_.pop_front();
}

void FlightRecorder::keep_within_budget() {
  std::size_t slices = 0;
  std::size_t stacks = 0;
  std::size_t frames = 0;
  // The newest keep their detail.
  for (std::size_t index = segments_.size(); index-- > 0;) {
    output::Profile& profile = segments_[index].profile;
    output::for_each_measure(profile, [&](const output::Profile& part) {
      stacks += part.stacks.size();
      for (const output::Stack& stack : part.stacks) frames += stack.locations.size();
    });
    if ((stacks > most_stacks || frames > most_frames) && index + 1 < segments_.size()) {
      if (!std::exchange(was_too_large_, true))
        log::warning("the time that --last asks for holds more distinct stacks than the limit, so less is kept");
      for (std::size_t left = index + 1; left > 0; --left) forget_oldest();
      return;
    }
    output::for_each_measure(profile, [&](output::Profile& part) {
      if (!part.timeline) return;
      output::Timeline& timeline = *part.timeline;
      constexpr std::size_t half = output::Timeline::most_slices / 2;
      const std::size_t room = std::max(half - std::min(slices, half), half / segments_in_ring);
      if (output::SliceBudget(room).enforce(timeline.slices, timeline.grain)) {
        timeline.slices.shrink_to_fit();
        timeline.sort();
      }
      slices += timeline.slices.size();
    });
  }
}

Recording::Result FlightRecorder::contents(const output::Triggers::Onset* onset) {
  close_segment();
  Recording::Result all;
  output::Merger merger;
  std::chrono::nanoseconds date = date_of_end_ - std::chrono::nanoseconds(end_ - start_);
  for (Recording::Result& segment : segments_) {
    segment.profile.started = std::exchange(date, date + segment.profile.duration);
    merger.add(segment.profile);
    add_interval(all.summary, all.details, segment.summary, segment.details);
  }
  all.profile = merger.take();
  all.summary.hottest = output::hot_functions(all.profile);
  all.summary.unoptimised = find_unoptimised(all.profile);
  all.details.sampling.add_problems_of(forgotten_);
  note_processes(all.profile, all.summary, all.details);
  output::Statistics& statistics = all.summary.statistics;
  statistics.trigger = onset != nullptr ? onset->condition : statistics.ended_by == "cut" ? "signal" : "end";
  all.profile.statistics = all.summary.statistics;
  return all;
}

}  // namespace sampler::cli
