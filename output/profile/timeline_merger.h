#pragma once

#include <optional>
#include <unordered_map>

#include "output/profile/profile.h"

namespace sampler::output {

// Lays the timelines of several profiles on one axis, which starts with the earliest of them.
class TimelineMerger {
 public:
  // What a stack has become in the merged profile.
  struct Place {
    Index stack = 0;
    bool is_wait = false;
  };

  void add(Profile& profile, const std::vector<Place>& places);
  // None unless each profile had one.
  std::optional<Timeline> take();

 private:
  bool extends_wait(const Slice& slice, Nanoseconds tolerance);

  std::optional<Timeline> all_ = Timeline();
  Nanoseconds started_ = 0;
  SliceBudget budget_;
  std::unordered_map<Index, std::size_t> open_waits_;  // by stack, the slices that the last profile ended with
};

}  // namespace sampler::output
