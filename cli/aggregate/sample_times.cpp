#include "cli/aggregate/sample_times.h"

#include <algorithm>

namespace sampler::cli {
namespace {

// A tenth of the period or less, which is about the jitter of a tick.
output::Nanoseconds step_for(attach::Duration period) {
  output::Nanoseconds step = output::millisecond;
  while (step > 1 && 10 * step > period.count()) step /= 10;
  return step;
}

}  // namespace

void SampleTimes::add(std::uint32_t row, const Sample& sample) {
  push({{sample.start.time_since_epoch().count(), sample.end.time_since_epoch().count()},
        sample.values.time.count(),
        row,
        static_cast<std::uint32_t>(sample.values.samples)},
       sample.continues_wait);
}

void SampleTimes::push(const output::Slice& slice, bool continues_wait) {
  if (lasts_.size() <= slice.stack) lasts_.resize(slice.stack + std::size_t{1});
  if (continues_wait && lasts_[slice.stack] != 0) {
    output::Slice& last = slices_[lasts_[slice.stack] - 1];
    if (slice.start <= last.end + output::millisecond && slice.samples <= UINT32_MAX - last.samples) {
      last = {{last.start, std::max(last.end, slice.end)},
              last.weight + slice.weight,
              last.stack,
              last.samples + slice.samples};
      return;
    }
  }
  if (budget_.enforce(slices_, grain_)) {
    resumed_.clear();
    for (std::uint32_t index = 0; index < slices_.size(); ++index) lasts_[slices_[index].stack] = index + 1;
  }
  if (continues_wait && lasts_[slice.stack] == 0) resumed_.push_back(static_cast<std::uint32_t>(slices_.size()));
  slices_.push_back(slice);
  lasts_[slice.stack] = static_cast<std::uint32_t>(slices_.size());
}

void SampleTimes::append(SampleTimes later, const std::vector<std::uint32_t>& rows) {
  grain_ = std::max(grain_, later.grain_);
  for (std::uint32_t index = 0; index < later.slices_.size(); ++index) {
    output::Slice& slice = later.slices_[index];
    slice.stack = rows[slice.stack];
    push(slice, std::ranges::binary_search(later.resumed_, index));
  }
}

output::Timeline SampleTimes::timeline(const attach::SamplingStats& sampling, attach::Duration period) const {
  const attach::Time start = sampling.end + sampling.clock_lead - sampling.duration;
  output::Timeline timeline = {step_for(period), grain_, false, {}, slices_};
  timeline.move_origin(start.time_since_epoch().count());
  timeline.recorded = {{0, sampling.duration.count()}};
  timeline.round();
  return timeline;
}

}  // namespace sampler::cli
