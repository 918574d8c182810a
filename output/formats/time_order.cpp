#include "output/formats/time_order.h"

#include <algorithm>

namespace sampler::output {
namespace {

void take_turns(std::vector<Slice>& slices, Nanoseconds most_delay) {
  Nanoseconds free_from = slices.empty() ? 0 : slices.front().start;
  for (Slice& slice : slices) {
    slice.start += std::clamp<Nanoseconds>(free_from - slice.start, 0, most_delay);
    slice.end = slice.start + std::min(slice.weight, latest_time / 2);
    free_from = slice.end;
  }
}

}  // namespace

std::vector<std::vector<Slice>> in_time_order(const Profile& profile, const Threads& threads,
                                              std::vector<Slice> slices, Nanoseconds grain) {
  std::ranges::stable_sort(slices, {}, &Span::start);
  std::vector<std::vector<Slice>> of_threads(threads.all().size());
  for (const Slice& slice : slices) of_threads[threads.of(profile.stacks[slice.stack])].push_back(slice);
  if (!profile.measure.is_time()) return of_threads;
  // A slice that was joined from others spans up to two grains.
  const Nanoseconds blur = std::min(std::max(grain, profile.period), latest_time / 8);
  for (std::vector<Slice>& of_thread : of_threads) take_turns(of_thread, 2 * blur);
  return of_threads;
}

}  // namespace sampler::output
