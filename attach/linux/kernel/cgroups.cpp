#include "attach/linux/kernel/cgroups.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

const std::string cgroup_mount = "/sys/fs/cgroup";

bool is_cgroup(const std::string& folder) { return ::access((folder + "/cgroup.procs").c_str(), F_OK) == 0; }

// Outermost first. Groups come and go meanwhile.
std::vector<std::string> groups_from(const std::string& folder) {
  std::vector<std::string> groups = {folder};
  for (std::size_t done = 0; done < groups.size(); ++done) {
    std::error_code error;
    // A folder has two links of its own, and one from each folder inside it.
    if (std::filesystem::hard_link_count(groups[done], error) == 2) continue;
    for (std::filesystem::directory_iterator entry(groups[done], error), end; entry != end;
         entry.increment(error)) {
      if (!entry->is_symlink(error) && entry->is_directory(error)) groups.push_back(entry->path());
    }
  }
  return groups;
}

}  // namespace

CpuGroup CpuGroup::of(std::string_view cgroups) {
  const std::string_view controller = cgroup_path(cgroups, "cpu") ? "cpu" : "";
  const std::string_view path = cgroup_path(cgroups, controller).value_or("");
  return {controller.empty() ? cgroup_mount : cgroup_mount + "/cpu", std::string(path == "/" ? "" : path)};
}

bool CpuGroup::is_mounted() const { return ::access((mount + path).c_str(), F_OK) == 0; }

bool CpuGroup::go_up() {
  if (!is_mounted() || path.find('/') == std::string::npos) return false;
  path.erase(path.rfind('/'));
  return true;
}

// Version 2 has "150000 100000" in one file, and version 1 a number in each of two.
std::optional<CpuLimit> read_cpu_limit(const std::string& folder) {
  std::string text = read_text(folder + "/cpu.max");
  if (text.empty()) text = read_text(folder + "/cpu.cfs_quota_us") + " " + read_text(folder + "/cpu.cfs_period_us");
  std::string_view words = text;
  const auto quota = parse_number<std::uint32_t>(take_word(words));
  const auto period = parse_number<std::uint32_t>(take_word(words));
  if (!quota || !period) return std::nullopt;
  return CpuLimit{std::chrono::microseconds(*quota), std::chrono::microseconds(*period)};
}

// The kernel can take cached files back, so only anonymous memory counts as used.
std::uint64_t memory_left_in_unified(std::string_view path) {
  std::uint64_t left = UINT64_MAX;
  std::filesystem::path folder = cgroup_mount;
  for (const std::filesystem::path& part : std::filesystem::path("." + std::string(path))) {
    folder /= part;
    const std::string text = read_text(folder / "memory.max");
    std::string_view words = text;
    if (const auto most = parse_number<std::uint64_t>(take_word(words)))
      left = std::min(left,
                      *most - std::min(*most, counter_in(read_text(folder / "memory.stat"), "anon").value_or(0)));
  }
  return left;
}

std::uint64_t memory_left_in(std::string_view cgroups) {
  if (cgroups.find(":/..") != std::string_view::npos) return 0;
  const auto path = cgroup_path(cgroups, "memory");
  if (!path) return is_cgroup(cgroup_mount) ? memory_left_in_unified(cgroup_path(cgroups, "").value_or("")) : 0;
  std::string stat = read_text(cgroup_mount + "/memory" + std::string(*path) + "/memory.stat");
  // A container has its own group mounted as the root.
  if (stat.empty()) stat = read_text(cgroup_mount + "/memory/memory.stat");
  const std::uint64_t most = counter_in(stat, "hierarchical_memory_limit").value_or(0);
  return most - std::min(most, counter_in(stat, "total_rss").value_or(0));
}

std::optional<std::uint64_t> counter_in(std::string_view text, std::string_view name) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (take_word(line) == name) return parse_number<std::uint64_t>(take_word(line));
  }
  return std::nullopt;
}

std::optional<std::string> find_cgroup(const std::string& path) {
  if (!path.empty() && is_cgroup(path)) return path;
  for (const char* hierarchy : {"/", "/unified/", "/systemd/", "/cpu/", "/pids/", "/memory/"}) {
    const std::filesystem::path folder = (cgroup_mount + hierarchy).append(path);
    if (!path.empty() && is_cgroup(folder)) return folder.lexically_normal();
  }
  return std::nullopt;
}

std::optional<std::string> find_systemd_unit(const std::string& name) {
  constexpr std::array kinds = {".service", ".scope", ".slice", ".socket", ".mount", ".swap"};
  const bool has_kind = std::ranges::any_of(kinds, [&](const char* kind) { return name.ends_with(kind); });
  const std::string unit = has_kind ? name : name + kinds.front();
  for (const char* hierarchy : {"", "/unified", "/systemd"}) {
    if (!is_cgroup(cgroup_mount + hierarchy)) continue;
    for (std::string& group : groups_from(cgroup_mount + hierarchy)) {
      // systemd puts an underscore before a name that the kernel might use for a file, such as "cpu.service".
      if (group.ends_with("/" + unit) || group.ends_with("/_" + unit)) return std::move(group);
    }
  }
  return std::nullopt;
}

std::vector<int> list_cgroup(const std::string& folder) {
  std::vector<int> ids;
  for (const std::string& group : groups_from(folder)) {
    const std::string text = read_text(group + "/cgroup.procs");
    for (std::string_view lines = text; !lines.empty();) {
      // A process outside our pid namespace is listed as 0.
      if (const int id = parse_number<int>(take_line(lines)).value_or(0); id != 0) ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace sampler::attach
