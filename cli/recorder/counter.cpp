#include "cli/recorder/counter.h"

namespace sampler::cli {

Counter::Counter(const RecordOptions& options, std::function<void()> on_interval_end,
                 ResolverEnvironment environment)
    : on_interval_end_(std::move(on_interval_end)),
      keeps_times_(options.keeps_times()),
      modules_(options.naming.debug_folders),
      resolver_(modules_, options.runtimes, *this, std::move(environment)) {
  resolver_.keep_events_of(options.sampling.wants_thread);
}

void Counter::add(const Sample& sample) {
  if (sample.values.is_zero()) return;
  const std::uint32_t row = interval_.totals.add(sample);
  if (keeps_times_) (sample.labels.event ? interval_.event_times : interval_.times).add(row, sample);
  samples_ += sample.values.samples;
}

void Counter::end_interval(const attach::SamplingStats& stats) {
  interval_.runtimes.append(resolver_.take_report());
  interval_.add(stats);
  if (on_interval_end_) on_interval_end_();
}

NameRequests Counter::take_requests() {
  requester_.add_new(interval_.totals.stacks());
  return requester_.take();
}

Counter::Handover Counter::take_interval() {
  interval_.modules_were_many = modules_.is_full();
  interval_.methods_were_many = modules_.jit().is_full();
  Handover handover = {take_requests(), std::exchange(interval_, {})};
  requester_.start_interval();
  return handover;
}

}  // namespace sampler::cli
