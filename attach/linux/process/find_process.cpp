#include "attach/linux/process/find_process.h"

#include <fmt/core.h>

#include <algorithm>

#include "attach/base/error.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"
#include "attach/linux/process/permission.h"

namespace sampler::attach {
namespace {

ProcessId parent_of(ProcessId id) {
  const std::string text = read_text(proc_path(id, "stat"));
  const auto stat = parse_stat(text);
  return stat ? stat->parent : 0;
}

bool has_name(ProcessId id, const std::string& name) {
  const std::string text = read_text(proc_path(id, "stat"));
  const auto stat = parse_stat(text);
  if (!stat || stat->kernel_thread) return false;
  if (stat->state == ThreadState::exited && list_ids(AT_FDCWD, proc_path(id, "task")).size() < 2) return false;
  if (stat->name == name) return true;

  const auto is_or_ends_in_name = [&](std::string_view path) { return path == name || path.ends_with("/" + name); };
  std::string executable = read_link(AT_FDCWD, proc_path(id, "exe"));
  if (const std::string_view mark = " (deleted)"; executable.ends_with(mark)) {
    executable.resize(executable.size() - mark.size());
  }
  if (is_or_ends_in_name(executable)) return true;
  const std::string arguments = read_text(proc_path(id, "cmdline"));
  return is_or_ends_in_name(std::string_view(arguments).substr(0, arguments.find('\0')));
}

ProcessId find_by_name(const std::string& name, bool with_children) {
  std::vector<ProcessId> matches = list_ids(AT_FDCWD, "/proc");
  std::erase_if(matches, [&](ProcessId id) { return id == ::getpid() || name.empty() || !has_name(id, name); });
  if (matches.empty()) throw Error(fmt::format("no process is named '{}'", name), "list them with `ps -e`");
  if (matches.size() == 1) return matches.front();

  const auto ancestor = std::ranges::find_if(matches, [&](ProcessId candidate) {
    return std::ranges::all_of(matches, [&](ProcessId id) { return descends_from(id, candidate); });
  });
  if (ancestor != matches.end() && with_children) return *ancestor;

  std::string ids;
  for (const ProcessId id : matches) ids += fmt::format("{}{}", ids.empty() ? "" : ", ", id);
  throw Error(fmt::format("{} processes are named '{}': {}", matches.size(), name, ids),
              ancestor == matches.end()
                  ? "give one of these ids"
                  : fmt::format("give one of these ids, or add --children for {} and its children", *ancestor));
}

}  // namespace

bool descends_from(ProcessId id, ProcessId ancestor) {
  constexpr int deepest = 1024;
  for (int depth = 0; id != 0 && id != ancestor && depth < deepest; ++depth) id = parent_of(id);
  return id == ancestor;
}

void check_proc() {
  if (::access("/proc/self", F_OK) != 0 && ::access("/proc/1", F_OK) != 0)
    throw Error("/proc is not mounted here", "run `mkdir -p /proc && mount -t proc proc /proc`");
}

std::shared_ptr<LinuxProcess> find_process(const std::string& id_or_name, bool with_children) {
  check_proc();
  const bool is_id = !id_or_name.empty() && id_or_name.find_first_not_of("0123456789") == std::string::npos;
  const int id = is_id ? parse_number<int>(id_or_name).value_or(0) : find_by_name(id_or_name, with_children);
  const auto group = parse_number<ProcessId>(field_of(read_text(proc_path(id, "status")), "Tgid"));
  auto process = group ? LinuxProcess::open(*group) : nullptr;
  if (!process) throw Error(fmt::format("no such process: {}", id_or_name), "list the running ones with `ps -e`");
  return process;
}

std::shared_ptr<Process> open_process(const std::string& id_or_name, bool with_children, bool needs_ptrace) {
  std::shared_ptr<LinuxProcess> process = find_process(id_or_name, with_children);
  if (auto refusal = find_refusal(*process, needs_ptrace)) throw std::move(*refusal);
  return process;
}

}  // namespace sampler::attach
