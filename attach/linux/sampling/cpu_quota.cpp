#include "attach/linux/sampling/cpu_quota.h"

#include <thread>

#include "attach/engine.h"
#include "attach/linux/kernel/cgroups.h"

namespace sampler::attach {

std::optional<CpuQuota> CpuQuota::find(const LinuxProcess& target) {
  const std::string target_group =
      CpuGroup::of(read_text(target.task_folder(), target.live_path("cgroup"))).path + "/";
  std::optional<CpuQuota> smallest;
  double least_cores = std::thread::hardware_concurrency();
  CpuGroup group = CpuGroup::of(read_text("/proc/self/cgroup"));
  // In a cgroup namespace, the path of a group outside ours starts with "/..".
  while (!target_group.starts_with(group.path + "/") || target_group.starts_with("/../")) {
    if (const auto limit = read_cpu_limit(group.folder()); limit && limit->cores() < least_cores) {
      smallest = CpuQuota(group.folder(), limit->quota);
      least_cores = limit->cores();
    }
    if (!group.go_up()) break;
  }
  return smallest;
}

bool CpuQuota::has_room(Time now) {
  const std::string counters = read_text(folder_ + "/cpu.stat");
  const auto of_group = counter_in(counters, "usage_usec");
  const Duration used = of_group ? std::chrono::microseconds(*of_group) : own_cpu_time();
  if (const std::uint64_t periods = counter_in(counters, "nr_periods").value_or(0); periods != periods_) {
    const std::uint64_t throttled = counter_in(counters, "nr_throttled").value_or(0);
    was_throttled_ = std::exchange(throttled_periods_, throttled) != throttled && periods_ != 0;
    periods_ = periods;
    period_seen_ = now;
    used_before_ = used;
  }
  // Version 1 does not tell what the group's other processes use. They may have every core.
  const Duration at_most = (now - period_seen_) * std::thread::hardware_concurrency();
  // The other half is for what the kernel has handed to other cores, and has not counted yet.
  return (of_group || !was_throttled_ ? used - used_before_ : at_most) < quota_ / 2;
}

}  // namespace sampler::attach
