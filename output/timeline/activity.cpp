#include "output/timeline/activity.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "output/timeline/stack_states.h"

namespace sampler::output {
namespace {

Nanoseconds round_time_above(Nanoseconds least) {
  constexpr std::array<Nanoseconds, 28> in_milliseconds = {
      1,       2,       5,       10,       20,       25,       50,       100,       200,    250,
      500,     1000,    2000,    5000,     10000,    15000,    20'000,   30'000,    60'000, 120'000,
      300'000, 600'000, 900'000, 1200'000, 1800'000, 3600'000, 7200'000, 21'600'000};
  for (const Nanoseconds time : in_milliseconds) {
    if (time * millisecond >= least) return time * millisecond;
  }
  constexpr Nanoseconds day = 86'400 * one_second;
  return (least + day - 1) / day * day;
}

bool is_stalled(StackState state) { return is_wait(state) && !waits_for_work(state); }

void add_slice(const Activity& activity, const Slice& slice, StackState state, bool queues, Activity::Lane& lane) {
  if (!is_wait(state) && !queues) lane.running += slice.weight;
  std::vector<double>& values = is_wait(state) ? lane.stalled : queues ? lane.queued : lane.cores;
  const std::size_t first = activity.column_at(slice.start);
  const std::size_t last = activity.column_at(slice.end);
  for (std::size_t index = first; index <= last; ++index)
    values[index] +=
        static_cast<double>(first == last ? slice.weight : part_in(slice, activity.span_of(index)).weight);
}

std::vector<Index> choose_threads(const Profile& profile, const Threads& threads,
                                  const std::vector<StackState>& states, const std::vector<Index>& wanted) {
  // A thread that is stalled all the time says less than one that runs.
  std::vector<Weight> interest(threads.all().size());
  for (std::size_t index = 0; index < states.size(); ++index) {
    const Weight weight = profile.stacks[index].weight;
    interest[threads.of(profile.stacks[index])] += !is_wait(states[index])     ? weight
                                                   : is_stalled(states[index]) ? weight / 16
                                                                               : 0;
  }
  std::vector<Index> order(interest.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return interest[a] > interest[b]; });
  std::stable_partition(order.begin(), order.end(),
                        [&](Index thread) { return std::ranges::count(wanted, thread) > 0; });
  std::erase_if(order,
                [&](Index thread) { return interest[thread] == 0 && std::ranges::count(wanted, thread) == 0; });
  return order;
}

}  // namespace

std::size_t Activity::column_at(Nanoseconds time) const {
  const auto index = static_cast<std::size_t>(std::max<Nanoseconds>(time - extent.start, 0) / column);
  return std::min(index, is_recorded.size() - 1);
}

Activity measure_activity(const Profile& profile, const Threads& threads, const std::vector<Index>& wanted,
                          std::size_t most_lanes, std::size_t most_columns) {
  const Timeline& timeline = profile.timeline.value();
  const Nanoseconds length = timeline.extent().length();
  Activity activity = {timeline.extent(), round_time_above(length / static_cast<Nanoseconds>(most_columns))};
  // A sliver at the end goes to the column before it.
  const auto columns =
      static_cast<std::size_t>(std::max<Nanoseconds>((length + activity.column / 2) / activity.column, 1));
  activity.is_recorded.resize(columns);
  const std::vector<double> zeros(columns);
  activity.all = {0, 0, zeros, zeros, zeros};

  const std::vector<StackState> states = states_of_stacks(profile);
  const std::vector<bool> queued = queued_stacks(profile);
  std::vector<std::size_t> lane_of(threads.all().size(), SIZE_MAX);
  for (const Index thread : choose_threads(profile, threads, states, wanted)) {
    if (activity.lanes.size() == most_lanes) break;
    lane_of[thread] = activity.lanes.size();
    activity.lanes.emplace_back(activity.all).thread = thread;
  }
  activity.threads_left_out = threads.all().size() - activity.lanes.size();
  for (const Slice& slice : timeline.slices) {
    const StackState state = states[slice.stack];
    if (waits_for_work(state)) continue;
    add_slice(activity, slice, state, queued[slice.stack], activity.all);
    const std::size_t lane = lane_of[threads.of(profile.stacks[slice.stack])];
    if (lane != SIZE_MAX) add_slice(activity, slice, state, queued[slice.stack], activity.lanes[lane]);
  }

  for (std::size_t index = 0; index < columns; ++index) {
    Span span = activity.span_of(index);
    if (index + 1 == columns) span.end = activity.extent.end;
    const auto recorded = static_cast<double>(timeline.recorded_in(span));
    activity.is_recorded[index] = recorded > 0;
    const auto divide = [&](Activity::Lane& lane) {
      for (double* value : {&lane.cores[index], &lane.stalled[index], &lane.queued[index]})
        *value = recorded > 0 ? *value / recorded : 0;
    };
    divide(activity.all);
    std::ranges::for_each(activity.lanes, divide);
  }
  return activity;
}

}  // namespace sampler::output
