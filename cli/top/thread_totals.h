#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "attach/base/clock.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// Where the time of some stretch went, thread by thread.
struct ThreadTotals {
  struct Times {
    double self = 0;
    double total = 0;
    std::string tier;  // of a managed method, when it was last seen
  };
  struct Thread {
    double time = 0;
    std::uint64_t samples = 0;
    std::unordered_map<std::string, Times> functions;
    std::map<std::string, double> in_runtime;  // by what it was doing

    void add(const Thread& more);
  };

  ThreadTotals() = default;
  ThreadTotals(const output::Profile& profile, attach::Duration stretch);

  void add(const ThreadTotals& more);
  Thread all_threads() const;

  attach::Duration length{};
  std::map<std::string, Thread> threads;  // by their titles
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
