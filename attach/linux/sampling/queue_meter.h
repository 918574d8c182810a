#pragma once

#include <algorithm>
#include <utility>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {

// Measures for how long one thread waits for a core. The kernel counts a wait only once it is over, and that of a
// starved thread may outlast the recording. Each call returns the time that is new.
class QueueMeter {
 public:
  Duration note_counters(const SchedStat& before, const SchedStat& after, Time now) {
    if (after == before) return {};
    runnable_since_ = now;
    return std::max(after.queued - before.queued - std::exchange(advanced_, {}), Duration());
  }

  // It is runnable, and its counters were just read. Those of a thread on a core move at each of the kernel's
  // ticks.
  Duration note_runnable(Time now) {
    static const bool has_tickless_cores = !parse_cpu_list(read_text("/sys/devices/system/cpu/nohz_full")).empty();
    if (runnable_since_ == Time()) runnable_since_ = now;
    const Duration waited = now - runnable_since_ - 2 * longest_kernel_tick;
    if (waited <= advanced_ || has_tickless_cores) return {};
    return waited - std::exchange(advanced_, waited);
  }

  void note_blocked() { runnable_since_ = {}; }

 private:
  Time runnable_since_;
  Duration advanced_{};
};

}  // namespace sampler::attach
