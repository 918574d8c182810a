#pragma once

#include <vector>

#include "output/profile/threads.h"

namespace sampler::output {

// How busy each thread was, in columns of equal time.
struct Activity {
  struct Lane {
    Index thread = 0;             // of `Threads`
    Weight running = 0;           // in all
    std::vector<double> cores;    // for each column, the share of it for which the thread ran
    std::vector<double> stalled;  // and for which it waited for a lock, a disk or a peer
    std::vector<double> queued;   // or for a core
  };

  Span extent;
  Nanoseconds column = 0;  // a round number
  std::vector<bool> is_recorded;
  Lane all;
  std::vector<Lane> lanes;
  std::size_t threads_left_out = 0;

  Span span_of(std::size_t index) const {
    const Nanoseconds start = extent.start + column * static_cast<Nanoseconds>(index);
    return {start, start + column};
  }
  std::size_t column_at(Nanoseconds time) const;
};

// Has lanes for the `wanted` threads, then for those that ran or stalled most. The profile must have a timeline.
Activity measure_activity(const Profile& profile, const Threads& threads, const std::vector<Index>& wanted,
                          std::size_t most_lanes, std::size_t most_columns);

}  // namespace sampler::output
