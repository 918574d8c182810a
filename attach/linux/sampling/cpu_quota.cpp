#include "attach/linux/sampling/cpu_quota.h"

#include <thread>

#include "attach/engine.h"
#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {
namespace {

using std::chrono::microseconds;

// Both versions, which have "150000 100000" in one file or a number in each of two.
std::optional<std::pair<Duration, Duration>> read_quota_and_period(const std::string& folder) {
  std::string text = read_text(folder + "/cpu.max");
  if (text.empty()) text = read_text(folder + "/cpu.cfs_quota_us") + " " + read_text(folder + "/cpu.cfs_period_us");
  std::string_view words = text;
  const auto quota = parse_number<std::uint32_t>(take_word(words));
  const auto period = parse_number<std::uint32_t>(take_word(words));
  return quota && period ? std::optional(std::pair<Duration, Duration>(microseconds(*quota), microseconds(*period)))
                         : std::nullopt;
}

std::optional<std::uint64_t> counter_in(std::string_view text, std::string_view name) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (take_word(line) == name) return parse_number<std::uint64_t>(take_word(line));
  }
  return std::nullopt;
}

}  // namespace

std::optional<CpuQuota> CpuQuota::find(const LinuxProcess& target) {
  const std::string ours = read_text("/proc/self/cgroup");
  const std::string theirs = read_text(target.task_folder(), target.live_path("cgroup"));
  const std::string_view controller = cgroup_path(ours, "cpu") ? "cpu" : "";
  const std::string mount = controller.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
  const std::string target_group = std::string(cgroup_path(theirs, controller).value_or("")) + "/";

  std::optional<CpuQuota> smallest;
  double least_cores = std::thread::hardware_concurrency();
  std::string group(cgroup_path(ours, controller).value_or(""));
  if (group == "/") group.clear();
  // In a cgroup namespace, the path of a group outside ours starts with "/..".
  for (; !target_group.starts_with(group + "/") || target_group.starts_with("/../");
       group.erase(group.rfind('/'))) {
    // A container of version 1 has its own group mounted as the root.
    const bool is_mounted = ::access((mount + group).c_str(), F_OK) == 0;
    const std::string folder = is_mounted ? mount + group : mount;
    const auto limit = read_quota_and_period(folder);
    const double cores = limit ? std::chrono::duration<double>(limit->first) / limit->second : least_cores;
    if (cores < least_cores) smallest = CpuQuota(folder, limit->first);
    least_cores = std::min(least_cores, cores);
    if (!is_mounted || group.find('/') == std::string::npos) break;
  }
  return smallest;
}

bool CpuQuota::has_room(Time now) {
  const std::string counters = read_text(folder_ + "/cpu.stat");
  const auto of_group = counter_in(counters, "usage_usec");
  const Duration used = of_group ? microseconds(*of_group) : own_cpu_time();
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
