#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "attach/linux/process/linux_process.h"
#include "attach/linux/process/new_ids.h"
#include "attach/process_selector.h"

namespace sampler::attach {

// Finds the descendants of some processes, by polling.
class ChildFinder {
 public:
  using IsKnown = std::function<bool(ProcessId)>;

  void add(const std::shared_ptr<const LinuxProcess>& parent) { family_[parent->id()] = parent; }
  // The process has exited.
  void forget(const LinuxProcess& process);

  // Descendants that were not returned before and can be sampled. Cheap enough for every tick.
  LinuxProcesses find_new(Time now, const BetweenReads& between_reads, const IsKnown& is_known = {});
  // The next search is among all processes, and not only the new ones.
  void search_again() { ids_.start_again(); }

  void look_again(ProcessId id) { unborn_.push_back(id); }

  Refusals take_refusals() { return std::exchange(refusals_, {}); }

 private:
  void admit(std::shared_ptr<LinuxProcess> child, LinuxProcesses& admitted, bool is_retry);
  // An id counts only while its process is there, since it may then go to a stranger.
  bool is_in_family(ProcessId id) const;

  NewIds ids_;
  std::map<ProcessId, std::shared_ptr<const LinuxProcess>> family_;
  std::vector<int> unborn_;  // given out, but not yet in /proc at the last look
  LinuxProcesses refused_;   // tried again, since `exec` can lift a refusal
  Time next_retry_;
  Refusals refusals_;
};

}  // namespace sampler::attach
