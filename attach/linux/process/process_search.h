#pragma once

#include <memory>
#include <string>
#include <vector>

#include "attach/linux/process/linux_process.h"
#include "attach/process_selector.h"

namespace sampler::attach {

// Finds the processes that a selector chooses, now and later. It searches on a thread of its own, since a look at a
// process can wait without end. If one does, another thread goes on with the rest.
class ProcessSearch {
 public:
  // It looks once in each `interval`.
  ProcessSearch(ProcessSelector selector, Duration interval);
  ProcessSearch(const ProcessSearch&) = delete;
  ProcessSearch& operator=(const ProcessSearch&) = delete;
  ~ProcessSearch();

  // Waits until all that are there now have been looked at.
  LinuxProcesses take_first();
  struct Changes {
    LinuxProcesses found;
    std::vector<ProcessId> left;  // they have another name or cgroup now
  };
  // What has happened since. It does not wait.
  Changes take();
  // Has a target judged anew. That begins with the next `take`.
  void look_again(ProcessId id) { doubted_.push_back(id); }
  Refusals take_refusals();
  // The folders of the selector's groups, as of the last look.
  std::vector<std::string> groups() const;

 private:
  struct State;
  void replace_stuck_thread();

  std::shared_ptr<State> state_;  // a stuck thread outlives this object
  std::vector<ProcessId> doubted_;
};

}  // namespace sampler::attach
