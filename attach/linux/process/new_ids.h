#pragma once

#include <vector>

#include "attach/base/clock.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {

// Finds new processes without tracing forks. The kernel hands out ids in order, so a new process is one of the ids
// given out since the last look; a listing of /proc each second catches what that misses.
class NewIds {
 public:
  // All processes at first. Later ones may be threads, or not be in /proc yet. Cheap enough for every tick.
  std::vector<int> take(Time now, const BetweenReads& between_reads);

  // The next call returns all processes again.
  void start_again() {
    listed_.clear();
    next_listing_ = {};
  }

 private:
  int newest_id() const;

  UniqueFd load_average_ = open_at(AT_FDCWD, "/proc/loadavg");
  std::vector<int> listed_;  // at the last listing, sorted
  int newest_seen_ = 0;
  Time next_listing_;
};

}  // namespace sampler::attach
