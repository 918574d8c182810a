#pragma once

#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "attach/base/clock.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// Where the time of some stretch went, thread by thread.
struct Activity {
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

  Activity() = default;
  Activity(const output::Profile& profile, attach::Duration stretch);

  void add(const Activity& more);
  Thread all_threads() const;

  attach::Duration length{};
  std::map<std::string, Thread> threads;  // by their titles
};

// The last few seconds, and everything.
class ActivityLog {
 public:
  static constexpr std::chrono::seconds window{5};

  void add(Activity latest);

  Activity recent() const;
  const Activity& whole() const { return whole_; }

 private:
  std::deque<Activity> recent_;
  Activity whole_;
};

}  // namespace sampler::cli
