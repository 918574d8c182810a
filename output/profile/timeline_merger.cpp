#include "output/profile/timeline_merger.h"

#include <algorithm>
#include <utility>

namespace sampler::output {

void TimelineMerger::add(Profile& profile, const std::vector<Place>& places) {
  const Nanoseconds started = profile.started.count();
  const bool is_first = all_ && all_->recorded.empty();
  // With no date, there is no telling which came first.
  if (!profile.timeline || (!is_first && (started == 0 || started_ == 0))) all_.reset();
  if (!all_ || !profile.timeline) return;
  Timeline& more = *profile.timeline;
  if (is_first || started < started_) all_->move_origin(started - std::exchange(started_, started));
  more.move_origin(started_ - started);
  all_->step = is_first ? more.step : std::min(all_->step, more.step);
  all_->grain = std::max(all_->grain, more.grain);
  all_->has_holes |= more.has_holes;
  all_->recorded.insert(all_->recorded.end(), more.recorded.begin(), more.recorded.end());
  // The files of one recording are dated one by one, and so do not quite meet.
  all_->recorded = joined(std::move(all_->recorded), millisecond);
  if (all_->extent().end > latest_time) return all_.reset();

  // A file's last tick comes a little before its end.
  const Nanoseconds tolerance = 4 * std::min(profile.period, one_second) + 2 * millisecond;
  std::unordered_map<Index, std::size_t> open_waits;
  for (Slice& slice : more.slices) {
    const Place& place = places[slice.stack];
    slice.stack = place.stack;
    const bool is_resumed = place.is_wait && slice.start <= more.extent().start && extends_wait(slice, tolerance);
    if (!is_resumed && budget_.enforce(all_->slices, all_->grain)) {
      open_waits_.clear();
      open_waits.clear();
    }
    if (!is_resumed) all_->slices.push_back(slice);
    if (place.is_wait && slice.end + tolerance >= more.extent().end)
      open_waits[slice.stack] = is_resumed ? open_waits_.at(slice.stack) : all_->slices.size() - 1;
  }
  open_waits_ = std::move(open_waits);
}

// A wait that goes on from one file into the next is one wait.
bool TimelineMerger::extends_wait(const Slice& slice, Nanoseconds tolerance) {
  const auto found = open_waits_.find(slice.stack);
  if (!all_ || found == open_waits_.end()) return false;
  Slice& wait = all_->slices[found->second];
  const bool follows =
      slice.start > wait.start && std::abs(slice.start - wait.end) <= tolerance && slice.end > wait.end;
  if (!follows || slice.samples > UINT32_MAX - wait.samples) return false;
  wait = {{wait.start, slice.end}, wait.weight + slice.weight, wait.stack, wait.samples + slice.samples};
  return true;
}

std::optional<Timeline> TimelineMerger::take() {
  if (!all_ || all_->recorded.empty()) return std::nullopt;
  all_->sort();
  return std::move(all_);
}

}  // namespace sampler::output
