#pragma once

#include <string>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// "worker (4012)", or "all threads" for labels that name none.
std::string thread_title(const Labels& labels);

// The threads that have stacks in a profile, the busiest first. One that was renamed has its last name.
class Threads {
 public:
  struct Thread {
    std::string title;
    Weight weight = 0;
    Index labels = 0;  // a set that has its name and ids
  };

  explicit Threads(const Profile& profile);

  const std::vector<Thread>& all() const { return threads_; }
  Index of(const Stack& stack) const { return of_labels_[stack.labels]; }

 private:
  std::vector<Thread> threads_;
  std::vector<Index> of_labels_;
};

}  // namespace sampler::output
