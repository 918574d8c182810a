#pragma once

#include <map>
#include <string>

#include "attach/linux/process/linux_process.h"
#include "attach/sampling_stats.h"

namespace sampler::attach {

// Counts how the CPU quotas of the targets' cgroups, and of the groups above those, have held them back.
class ThrottleWatch {
 public:
  // Call it again now and then, since a process can be moved.
  void add(const LinuxProcess& process);

  // Call it often. A group's counters go with it.
  void update_if_due(Time now);

  // What has happened since the last call.
  std::map<std::string, Throttling> take();

 private:
  struct Group {
    std::string folder;
    Throttling counters;
  };

  void update();

  std::map<std::string, Group> groups_;  // by path
  std::map<std::string, Throttling> counted_;
  Time next_update_;
};

}  // namespace sampler::attach
