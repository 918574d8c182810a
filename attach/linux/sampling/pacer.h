#pragma once

#include <algorithm>
#include <utility>

#include "attach/base/clock.h"
#include "attach/linux/kernel/cpu_clock.h"

namespace sampler::attach {

// Keeps a chore whose cost grows with the target, such as reading its map, to a small part of the time.
class Pacer {
 public:
  bool allows(Time now) const { return now >= next_; }

  // It then rests `rest` times as long as it took.
  template <typename Chore>
  void run(const Chore& chore, int rest = 19) {
    // The thread's own clock, so that time spent preempted is not taken for cost.
    const Duration before = thread_cpu_time();
    chore();
    const Duration cost = thread_cpu_time() - before;
    // One run that a lock or the hypervisor drew out says nothing of the next.
    next_ = Clock::now() + std::min(cost, std::exchange(last_cost_, cost)) * rest;
  }

 private:
  static Duration thread_cpu_time() { return read_cpu_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Duration()); }

  Time next_;
  Duration last_cost_{};
};

}  // namespace sampler::attach
