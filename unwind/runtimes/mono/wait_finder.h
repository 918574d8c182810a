#pragma once

#include "unwind/runtimes/mono/thread_table.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind::mono {

// One reading of what threads wait for. Mono keeps no record of that, but each thing has condition variables of its
// own, so the futex on which a thread sleeps proves which it is.
class WaitFinder {
 public:
  using ClassName = std::function<std::string(std::uint64_t type)>;

  WaitFinder(const attach::Process& process, std::vector<AttachedThread> threads, ClassName class_name)
      : process_(process), threads_(std::move(threads)), class_name_(std::move(class_name)) {}

  // Each is for a thread that sleeps on a futex.
  std::optional<RuntimeWait> monitor_wait(const SeenThread& seen) const;
  std::optional<RuntimeWait> join_wait(const SeenThread& seen) const;

 private:
  bool awaits_pulse(std::uint64_t wait_list, std::uint64_t futex) const;

  const attach::Process& process_;
  std::vector<AttachedThread> threads_;
  ClassName class_name_;
};

}  // namespace sampler::unwind::mono
