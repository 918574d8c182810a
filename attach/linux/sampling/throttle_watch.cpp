#include "attach/linux/sampling/throttle_watch.h"

#include "attach/linux/kernel/cgroups.h"

namespace sampler::attach {
namespace {

// None if the group is gone, or the CPU controller is not on for it.
std::optional<Throttling> read_throttling(const std::string& folder) {
  const std::string text = read_text(folder + "/cpu.stat");
  const auto periods = counter_in(text, "nr_periods");
  if (!periods) return std::nullopt;
  const Duration of_version_1(counter_in(text, "throttled_time").value_or(0));
  const std::chrono::microseconds of_version_2(counter_in(text, "throttled_usec").value_or(0));
  return Throttling{0, *periods, counter_in(text, "nr_throttled").value_or(0), of_version_1 + of_version_2};
}

}  // namespace

void ThrottleWatch::add(const LinuxProcess& process) {
  const std::string cgroups = read_text(process.task_folder(), process.live_path("cgroup"));
  CpuGroup group = CpuGroup::of(cgroups);
  // It is outside our cgroup namespace, or has exited.
  if (group.path.starts_with("/..") || cgroups.empty()) return;
  // What is mounted in its place is our own group.
  if (!group.is_mounted() && group.path != CpuGroup::of(read_text("/proc/self/cgroup")).path) return;
  do {
    const std::string path = group.path.empty() ? "/" : group.path;
    if (groups_.contains(path)) return;
    if (const auto counters = read_throttling(group.folder())) groups_[path] = {group.folder(), *counters};
  } while (group.go_up());
}

void ThrottleWatch::update_if_due(Time now) {
  if (now < next_update_) return;
  next_update_ = now + std::chrono::milliseconds(250) * (1 + groups_.size() / 20);
  update();
}

void ThrottleWatch::update() {
  for (auto entry = groups_.begin(); entry != groups_.end();) {
    auto& [path, group] = *entry;
    const auto latest = read_throttling(group.folder);
    if (!latest) {
      entry = groups_.erase(entry);
      continue;
    }
    const Throttling before = std::exchange(group.counters, *latest);
    // They start again if the group was made anew.
    if (latest->periods > before.periods && latest->throttled_periods >= before.throttled_periods) {
      Throttling& sum = counted_[path];
      if (const auto limit = read_cpu_limit(group.folder)) sum.cores = limit->cores();
      sum.periods += latest->periods - before.periods;
      sum.throttled_periods += latest->throttled_periods - before.throttled_periods;
      sum.time += std::max(latest->time - before.time, Duration());
    }
    ++entry;
  }
}

std::map<std::string, Throttling> ThrottleWatch::take() {
  update();
  return std::exchange(counted_, {});
}

}  // namespace sampler::attach
