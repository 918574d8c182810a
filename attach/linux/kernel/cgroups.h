#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/clock.h"

// The cgroup file system at /sys/fs/cgroup, of either version.
namespace sampler::attach {

// The group in which the CPU controller has a process.
struct CpuGroup {
  std::string mount;
  std::string path;  // empty for the root

  // From the text of its `cgroup` file.
  static CpuGroup of(std::string_view cgroups);

  // A container of version 1 has its own group mounted as the root.
  bool is_mounted() const;
  std::string folder() const { return is_mounted() ? mount + path : mount; }
  // False if there is no group above this one that can be read.
  bool go_up();
};

struct CpuLimit {
  Duration quota{};
  Duration period{};

  double cores() const { return std::chrono::duration<double>(quota) / period; }
};
std::optional<CpuLimit> read_cpu_limit(const std::string& folder);

// The bytes that the limits of a group of version 2, and of those above it, leave. UINT64_MAX if there is none.
std::uint64_t memory_left_in_unified(std::string_view path);
// The same for either version, from the text of a process's `cgroup` file. 0 if its group is out of our sight.
std::uint64_t memory_left_in(std::string_view cgroups);

// From the text of a file such as `cpu.stat`.
std::optional<std::uint64_t> counter_in(std::string_view text, std::string_view name);

// Each returns a folder, or nothing. `path` is that folder, or is spelt as /proc/PID/cgroup does.
std::optional<std::string> find_cgroup(const std::string& path);
std::optional<std::string> find_systemd_unit(const std::string& name);

// The processes of that group, and of those below it.
std::vector<int> list_cgroup(const std::string& folder);

}  // namespace sampler::attach
