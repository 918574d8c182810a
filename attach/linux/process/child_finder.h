#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "attach/base/clock.h"
#include "attach/base/error.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// Finds the descendants of a process without tracing its forks. The kernel hands out ids in order, so a new process
// is one of the ids given out since the last look; a listing of /proc each second catches what that misses.
class ChildFinder {
 public:
  explicit ChildFinder(const std::shared_ptr<const LinuxProcess>& root);

  // Descendants that were not returned before and can be sampled. Cheap enough for every tick.
  std::vector<std::shared_ptr<LinuxProcess>> find_new(Time now, const BetweenReads& between_reads);

  // The process has exited.
  void forget(const LinuxProcess& process);

  // Why a child could not be sampled, if one could not.
  const std::optional<Error>& first_refusal() const { return first_refusal_; }

 private:
  void admit(std::shared_ptr<LinuxProcess> child, std::vector<std::shared_ptr<LinuxProcess>>& admitted);
  // An id counts only while its process is there, since it may then go to a stranger.
  bool is_in_family(ProcessId id) const;
  int newest_id() const;
  std::vector<int> candidates(Time now, const BetweenReads& between_reads);

  UniqueFd load_average_;
  std::map<ProcessId, std::shared_ptr<const LinuxProcess>> family_;
  std::vector<int> listed_;  // at the last listing, sorted
  std::vector<int> unborn_;  // given out, but not yet in /proc at the last look
  int newest_seen_ = 0;
  Time next_listing_;
  std::vector<std::shared_ptr<LinuxProcess>> refused_;  // tried again, since `exec` can lift a refusal
  Time next_retry_;
  std::optional<Error> first_refusal_;
};

}  // namespace sampler::attach
