#include "attach/windows/process/find_process.h"

// After windows.h.
#include <fmt/format.h>
#include <tlhelp32.h>

#include <charconv>

#include "attach/base/error.h"
#include "attach/process_selector.h"

namespace sampler::attach {
namespace {

bool has_name(const ListedProcess& process, const std::string& name) {
  const auto is = [&](const std::string& whole) {
    return ::CompareStringOrdinal(widen(process.name).c_str(), -1, widen(whole).c_str(), -1, TRUE) == CSTR_EQUAL;
  };
  return static_cast<DWORD>(process.id) != ::GetCurrentProcessId() && (is(name) || is(name + ".exe"));
}

ProcessId find_by_name(const std::string& name, bool with_children) {
  std::vector<ListedProcess> matches = list_processes();
  std::erase_if(matches, [&](const ListedProcess& process) { return !has_name(process, name); });
  if (matches.empty()) throw Error(fmt::format("no process is named '{}'", name), "list them with `tasklist`");
  std::vector<ProcessId> ids;
  std::vector<ProcessId> eldest;
  for (const ListedProcess& match : matches) {
    ids.push_back(match.id);
    if (std::ranges::count(matches, match.parent, &ListedProcess::id) == 0) eldest.push_back(match.id);
  }
  if (ids.size() == 1 || (eldest.size() == 1 && with_children))
    return ids.size() == 1 ? ids.front() : eldest.front();
  throw Error(fmt::format("{} processes are named '{}': {}", ids.size(), name, fmt::join(ids, ", ")),
              eldest.size() != 1 ? "give one of these ids"
                                 : fmt::format("give one of these ids, or add --children for {} and its children",
                                               eldest.front()));
}

}  // namespace

std::vector<ListedProcess> list_processes() {
  const Handle snapshot = own(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  std::vector<ListedProcess> listed;
  PROCESSENTRY32W entry = {sizeof entry};
  for (BOOL more = ::Process32FirstW(snapshot.get(), &entry); more != FALSE;
       more = ::Process32NextW(snapshot.get(), &entry))
    listed.push_back({static_cast<ProcessId>(entry.th32ProcessID),
                      static_cast<ProcessId>(entry.th32ParentProcessID), narrow(entry.szExeFile)});
  return listed;
}

std::vector<ListedThread> list_threads() {
  const Handle snapshot = own(::CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  std::vector<ListedThread> listed;
  THREADENTRY32 entry = {sizeof entry};
  for (BOOL more = ::Thread32First(snapshot.get(), &entry); more != FALSE;
       more = ::Thread32Next(snapshot.get(), &entry))
    listed.push_back({static_cast<ThreadId>(entry.th32ThreadID), static_cast<ProcessId>(entry.th32OwnerProcessID)});
  return listed;
}

// The host of a console writes for sampler too, and must not be suspended by it. Nor must sampler itself.
std::shared_ptr<WindowsProcess> open_if_child(const ListedProcess& listed, const WindowsProcess& parent) {
  if (listed.parent != parent.id() || listed.id == parent.id() || has_name(listed, "conhost") ||
      static_cast<DWORD>(listed.id) == ::GetCurrentProcessId())
    return nullptr;
  auto child = WindowsProcess::open(listed.id);
  if (child->created() < parent.created()) return nullptr;
  child->check_is_x64();
  return child;
}

std::shared_ptr<Process> open_process(const std::string& id_or_name, bool with_children, bool /*needs_ptrace*/) {
  if (id_or_name.empty() || id_or_name.find_first_not_of("0123456789") != std::string::npos)
    return WindowsProcess::open(find_by_name(id_or_name, with_children));
  ProcessId id = 0;
  std::from_chars(id_or_name.data(), id_or_name.data() + id_or_name.size(), id);
  // Windows ignores the two lowest bits, and would open a neighbour.
  if (id == 0 || id % 4 != 0)
    throw Error("no such process: " + id_or_name, "list the running ones with `tasklist`");
  const Handle thread(::OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, id));
  return WindowsProcess::open(thread ? static_cast<ProcessId>(::GetProcessIdOfThread(thread.get())) : id);
}

void check_targets(std::size_t named, const ProcessSelector& selector) {
  if (named > 1 || !selector.is_empty())
    throw Error("on Windows, sampler takes one process at a time", "give one id, with --children for its children");
}

Processes open_more(const Processes& named, const ProcessSelector& /*selector*/, bool with_children,
                    Refusals& refusals) {
  if (!with_children) return {};
  const Process& process = *named.front();
  std::vector<ListedProcess> listed = list_processes();
  std::vector<std::shared_ptr<Process>> found;
  for (std::size_t done = 0; done <= found.size(); ++done) {
    const auto& parent = static_cast<const WindowsProcess&>(done == 0 ? process : *found[done - 1]);
    for (const ListedProcess& one : listed) {
      try {
        if (auto child = one.id != process.id() ? open_if_child(one, parent) : nullptr)
          found.push_back(std::move(child));
      } catch (const Error& error) {
        if (!std::string_view(error.what()).starts_with("no such")) refusals.add({one.id, one.name, error, true});
      }
    }
  }
  return found;
}

}  // namespace sampler::attach
