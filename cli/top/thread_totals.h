#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "attach/base/clock.h"
#include "output/profile/core_use.h"

namespace sampler::cli {

// Where the time of some stretch went, process by process and thread by thread.
struct ThreadTotals {
  // Past the first, the lightest processes become one. Past the second, so do the new threads of each process.
  static constexpr std::size_t most_processes = 1000;
  static constexpr std::size_t most_threads = 10'000;

  struct Times {
    double self = 0;
    double total = 0;
    std::string tier;  // of a managed method, when it was last seen
  };
  struct Thread {
    double time = 0;
    std::uint64_t samples = 0;
    output::CoreUse use;
    std::unordered_map<std::string, Times> functions;
    std::map<std::string, double> in_runtime;  // by what it was doing

    void add(const Thread& more);
  };
  using Threads = std::map<std::string, Thread>;  // by their titles
  struct Process {
    std::int64_t id = 0;  // 0 for time that was pooled
    std::string title;
    double time = 0;
    double lead = 0;  // of that title's time over that of its other titles
    Threads threads;
  };

  ThreadTotals() = default;
  ThreadTotals(const output::Profile& profile, attach::Duration stretch);

  void add(const ThreadTotals& more);
  // Those of the process with that key, or all if it is empty.
  Threads threads_of(const std::string& process) const;
  std::size_t count_real_processes() const;
  static Thread sum_of(const Threads& threads);

  attach::Duration length{};
  // As the engine has counted it, and for how long it counted.
  double queued_s = 0;
  double queue_watched_s = 0;
  std::map<std::string, Process> processes;  // by their ids, or titles if they have none

 private:
  void pool_lightest_processes();
};

// The last few seconds, and everything.
class RecentTotals {
 public:
  static constexpr std::chrono::seconds window{5};

  void add(ThreadTotals latest);

  ThreadTotals recent() const;
  const ThreadTotals& whole() const { return whole_; }

 private:
  std::deque<ThreadTotals> recent_;
  ThreadTotals whole_;
};

}  // namespace sampler::cli
