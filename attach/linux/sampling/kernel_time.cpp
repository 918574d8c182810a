#include "attach/linux/sampling/kernel_time.h"

#include <algorithm>
#include <cmath>

#include "attach/linux/kernel/cpu_clock.h"

namespace sampler::attach {
namespace {

using Seconds = std::chrono::duration<double>;

// The kernel's count moves in steps of 10 ms, and is itself sampled.
constexpr Duration count_slack = std::chrono::milliseconds(30);

}  // namespace

void KernelTime::note(const TaskStat& stat, Time now) {
  const Duration more = std::max(stat.system_cpu - counted_.value_or(stat.system_cpu), Duration());
  owed_ += more;
  recent_s_ = recent_s_ * std::exp(-Seconds(now - last_noted_).count()) + Seconds(more).count();
  // Its life so far is the best guess.
  if (!counted_) {
    const Seconds age = read_cpu_clock(CLOCK_BOOTTIME).value_or(Duration()) - stat.started;
    recent_s_ = Seconds(stat.system_cpu).count() / std::max(age.count(), 1.0);
  }
  counted_ = stat.system_cpu;
  last_noted_ = now;
}

bool KernelTime::is_large() const { return recent_s_ > 0.015; }

bool KernelTime::takes(Duration weight, bool is_likely) {
  const bool is_taken = is_likely ? owed_ > -count_slack : owed_ > count_slack + weight / 2;
  if (is_taken) owed_ -= weight;
  return is_taken;
}

Duration KernelTime::room() const { return std::max(owed_ + count_slack, Duration()); }

Duration KernelTime::take_part(Duration weight) {
  const Duration part = std::clamp(owed_, Duration(), weight);
  owed_ -= part;
  return part;
}

}  // namespace sampler::attach
