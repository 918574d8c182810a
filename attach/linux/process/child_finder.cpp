#include "attach/linux/process/child_finder.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/permission.h"

namespace sampler::attach {

ChildFinder::ChildFinder(const std::shared_ptr<const LinuxProcess>& root)
    : load_average_(open_at(AT_FDCWD, "/proc/loadavg")), family_{{root->id(), root}} {}

bool ChildFinder::is_in_family(ProcessId id) const {
  const auto member = family_.find(id);
  return member != family_.end() && member->second->count_threads() > 0;
}

void ChildFinder::forget(const LinuxProcess& process) {
  const auto member = family_.find(process.id());
  if (member != family_.end() && member->second.get() == &process) family_.erase(member);
}

int ChildFinder::newest_id() const {
  std::array<char, 128> buffer;
  const ssize_t length = ::pread(load_average_.get(), buffer.data(), buffer.size(), 0);
  std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  text.remove_prefix(text.rfind(' ') + 1);
  return parse_number<int>(take_word(text)).value_or(0);
}

std::vector<int> ChildFinder::candidates(Time now, const BetweenReads& between_reads) {
  constexpr int most_to_try = 256;
  const int newest = newest_id();
  const int previous = std::exchange(newest_seen_, newest);
  std::vector<int> ids;
  if (now >= next_listing_ || newest < previous || newest - previous > most_to_try) {
    std::vector<int> listed = list_ids(AT_FDCWD, "/proc", between_reads);
    std::ranges::sort(listed);
    std::ranges::set_difference(listed, listed_, std::back_inserter(ids));
    listed_ = std::move(listed);
    next_listing_ = now + std::chrono::seconds(1);
    if (newest != 0) ids.push_back(newest);
  } else {
    for (int id = previous + 1; id <= newest; ++id) ids.push_back(id);
  }
  return ids;
}

void ChildFinder::admit(std::shared_ptr<LinuxProcess> child, std::vector<std::shared_ptr<LinuxProcess>>& admitted) {
  const auto refusal = find_refusal(*child, false);
  if (!refusal) return admitted.push_back(std::move(child));
  if (!child->find_live_thread()) return forget(*child);
  if (!first_refusal_) first_refusal_ = refusal;
  refused_.push_back(std::move(child));
}

std::vector<std::shared_ptr<LinuxProcess>> ChildFinder::find_new(Time now, const BetweenReads& between_reads) {
  std::multimap<ProcessId, ProcessId> by_parent;
  const auto look_at = [&](int id) {
    const std::string status = read_text(AT_FDCWD, proc_path(id, "status"), between_reads);
    const bool is_process = parse_number<int>(field_of(status, "Tgid")) == id;
    if (is_process) by_parent.emplace(parse_number<int>(field_of(status, "PPid")).value_or(0), id);
    return !status.empty();
  };
  for (const int id : std::exchange(unborn_, {})) look_at(id);
  for (const int id : candidates(now, between_reads)) {
    if (!is_in_family(id) && !look_at(id)) unborn_.push_back(id);
  }

  std::vector<ProcessId> parents;
  for (const auto& [parent, child] : by_parent) {
    if (family_.contains(parent)) parents.push_back(parent);
  }
  std::vector<std::shared_ptr<LinuxProcess>> found;
  if (now >= next_retry_) {
    next_retry_ = now + std::chrono::milliseconds(20) * (1 + refused_.size() / 8);
    for (auto& child : std::exchange(refused_, {})) admit(std::move(child), found);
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
      admit(std::move(child), found);
      if (between_reads) between_reads();
    }
  }
  return found;
}

}  // namespace sampler::attach
