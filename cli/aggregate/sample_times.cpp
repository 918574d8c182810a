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

// Events can be very many, so those of one millisecond are one.
void SampleTimes::add_event(std::uint32_t row, const Sample& sample) {
  const auto coarse = [](attach::Time time) {
    return time.time_since_epoch().count() / output::millisecond * output::millisecond;
  };
  const output::Slice slice = {{coarse(sample.start), coarse(sample.end)},
                               static_cast<output::Weight>(sample.values.amount),
                               row,
                               static_cast<output::Index>(sample.values.events)};
  output::Slice* last = row < lasts_.size() && lasts_[row] != 0 ? &slices_[lasts_[row] - 1] : nullptr;
  if (last == nullptr || last->start != slice.start || last->end != slice.end) return push(slice, false);
  last->weight += slice.weight;
  last->samples += slice.samples;
}

void SampleTimes::add(std::uint32_t row, const Sample& sample) {
  if (sample.labels.event) return add_event(row, sample);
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

output::Timeline SampleTimes::timeline(const attach::SamplingStats& sampling, attach::Duration period,
                                       const std::vector<std::uint32_t>& rows) const {
  const attach::Time start = sampling.end + sampling.clock_lead - sampling.duration;
  output::Timeline timeline = {step_for(period), grain_};
  timeline.slices.reserve(slices_.size());
  for (const output::Slice& slice : slices_) {
    const auto found = std::ranges::lower_bound(rows, slice.stack);
    if (found != rows.end() && *found == slice.stack)
      timeline.slices.emplace_back(slice).stack = static_cast<output::Index>(found - rows.begin());
  }
  timeline.move_origin(start.time_since_epoch().count());
  timeline.recorded = {{0, sampling.duration.count()}};
  timeline.round();
  return timeline;
}

}  // namespace sampler::cli
