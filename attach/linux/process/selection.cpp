#include "attach/linux/process/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "attach/linux/kernel/cgroups.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/child_finder.h"
#include "attach/linux/process/find_process.h"
#include "attach/linux/process/own_needs.h"
#include "attach/linux/process/permission.h"
#include "attach/linux/process/process_search.h"

namespace sampler::attach {
namespace {

bool has_wanted_name(ProcessId id, std::string_view name, const ProcessSelector& selector) {
  if (!selector.matches) return false;
  if (selector.matches(name)) return true;
  std::string line = read_text(proc_path(id, "cmdline"));
  line.erase(line.find_last_not_of('\0') + 1);
  std::ranges::replace(line, '\0', ' ');
  // The `sudo` or the script that started us has the pattern on its command line.
  return !line.empty() && selector.matches(line) && !is_our_ancestor(id);
}

}  // namespace

std::vector<std::string> find_groups(const ProcessSelector& selector) {
  std::vector<std::string> folders;
  for (const std::string& path : selector.cgroups) {
    if (auto folder = find_cgroup(path)) folders.push_back(std::move(*folder));
  }
  for (const std::string& unit : selector.units) {
    if (auto folder = find_systemd_unit(unit)) folders.push_back(std::move(*folder));
  }
  return folders;
}

// The kernel gives that namespace a fixed inode.
bool is_in_first_pid_namespace() { return read_link(AT_FDCWD, "/proc/self/ns/pid") == "pid:[4026531836]"; }

Verdict judge_process(ProcessId id, const ProcessSelector& selector, bool is_in_group) {
  using Kind = Verdict::Kind;
  const std::string text = read_text(proc_path(id, "stat"));
  const auto stat = parse_stat(text);
  if (!stat) return {Kind::absent};
  if (stat->kernel_thread || !stat->is_main_thread) return {Kind::never};
  if (!selector.all && !is_in_group && !has_wanted_name(id, stat->name, selector)) return {Kind::not_yet};
  if (is_ours(id)) return {Kind::never};
  const auto process = LinuxProcess::open(id);
  auto refusal = process ? find_refusal(*process, false) : std::nullopt;
  if (!process || !process->find_live_thread()) return {Kind::absent};
  if (const std::uint64_t most = descriptor_limit() / 8; !refusal && LinuxProcess::count() > most) {
    refusal.emplace(fmt::format("there are descriptors for only {} processes", most),
                    "raise the hard limit (`ulimit -Hn`), or choose fewer processes");
  }
  if (refusal) return {Kind::refused, nullptr, Refusals::Refusal{id, std::string(stat->name), std::move(*refusal)}};
  process->was_selected = true;
  return {Kind::chosen, process};
}

void check_targets(std::size_t /*named*/, const ProcessSelector& selector) {
  if (selector.is_empty()) return;
  check_proc();
  if (read_link(AT_FDCWD, "/proc/self") != std::to_string(::getpid())) {
    throw Error("/proc shows the processes of another pid namespace",
                "mount this namespace's own, as `unshare --mount-proc` does");
  }
  for (const std::string& path : selector.cgroups) {
    if (find_cgroup(path)) continue;
    throw Error(fmt::format("there is no cgroup '{}'", path),
                "give a folder under /sys/fs/cgroup, or the path that `cat /proc/PID/cgroup` shows");
  }
  for (const std::string& unit : selector.units) {
    if (find_systemd_unit(unit)) continue;
    throw Error(fmt::format("no unit named '{}' is running", unit), "list them with `systemctl --state=running`");
  }
}

Processes open_more(const Processes& named, const ProcessSelector& selector, bool with_children,
                    Refusals& refusals) {
  std::set<ProcessId> known;
  ChildFinder children;
  Processes found;
  const auto note = [&](const std::shared_ptr<LinuxProcess>& process) {
    children.add(process);
    return known.insert(process->id()).second;
  };
  for (const auto& process : named) note(std::static_pointer_cast<LinuxProcess>(process));
  if (!selector.is_empty()) {
    ProcessSearch search(selector, std::chrono::seconds(1));
    for (const auto& process : search.take_first()) {
      if (note(process)) found.push_back(process);
    }
    refusals.add(search.take_refusals());
  }
  if (with_children && !selector.all) {
    for (auto& child : children.find_new(Clock::now(), {})) found.push_back(std::move(child));
    refusals.add(children.take_refusals());
  }
  return found;
}

}  // namespace sampler::attach
