#include "attach/linux/process/child_finder.h"

#include <algorithm>
#include <map>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/permission.h"

namespace sampler::attach {

bool ChildFinder::is_in_family(ProcessId id) const {
  const auto member = family_.find(id);
  return member != family_.end() && member->second->count_threads() > 0;
}

void ChildFinder::forget(const LinuxProcess& process) {
  const auto member = family_.find(process.id());
  if (member != family_.end() && member->second.get() == &process) family_.erase(member);
}

void ChildFinder::admit(std::shared_ptr<LinuxProcess> child, LinuxProcesses& admitted, bool is_retry) {
  const auto refusal = find_refusal(*child, false);
  if (!refusal) return admitted.push_back(std::move(child));
  if (!child->find_live_thread()) return forget(*child);
  if (!is_retry) refusals_.add({child->id(), child->name(), *refusal, true});
  refused_.push_back(std::move(child));
}

LinuxProcesses ChildFinder::find_new(Time now, const BetweenReads& between_reads, const IsKnown& is_known) {
  std::multimap<ProcessId, ProcessId> by_parent;
  const auto look_at = [&](int id) {
    const std::string status = read_text(AT_FDCWD, proc_path(id, "status"), between_reads);
    const bool is_process = parse_number<int>(field_of(status, "Tgid")) == id;
    if (is_process) by_parent.emplace(parse_number<int>(field_of(status, "PPid")).value_or(0), id);
    return !status.empty();
  };
  for (const int id : std::exchange(unborn_, {})) look_at(id);
  for (const int id : ids_.take(now, between_reads)) {
    if (!is_in_family(id) && !(is_known && is_known(id)) && !look_at(id)) unborn_.push_back(id);
  }

  std::vector<ProcessId> parents;
  for (const auto& [parent, child] : by_parent) {
    if (family_.contains(parent)) parents.push_back(parent);
  }
  LinuxProcesses found;
  if (now >= next_retry_) {
    next_retry_ = now + std::chrono::milliseconds(20) * (1 + refused_.size() / 8);
    for (auto& child : std::exchange(refused_, {})) admit(std::move(child), found, true);
  }
  while (!parents.empty()) {
    const auto [first, last] = by_parent.equal_range(parents.back());
    parents.pop_back();
    for (auto entry = first; entry != last; ++entry) {
      const ProcessId id = entry->second;
      auto child = is_in_family(id) ? nullptr : LinuxProcess::open(id);
      // Both ids are asked again, now that the child is held by its folder.
      if (!child || !is_in_family(child->parent())) continue;
      family_[id] = child;
      parents.push_back(id);
      admit(std::move(child), found, false);
      if (between_reads) between_reads();
    }
  }
  return found;
}

}  // namespace sampler::attach
