#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "output/timeline/conditions.h"

namespace sampler::output {

// Decides when a flight recorder writes a profile: a little after each moment at which a condition begins to hold.
// Its times count from the start of the recording.
class Triggers {
 public:
  // The recorder keeps `last`.
  Triggers(const std::vector<Condition>& conditions, Nanoseconds last);

  // The next part of the recording, and the CPU time that was used in it if that is known.
  void add(const Profile& part, std::optional<std::chrono::nanoseconds> cpu_used = std::nullopt);

  struct Onset {
    std::string condition;
    Nanoseconds time = 0;
    Nanoseconds needs_from = 0;  // what led up to it
  };
  // The first that has no profile yet, or null.
  const Onset* waiting() const { return onsets_.empty() ? nullptr : &onsets_.front().onset; }
  // If its profile is due now. That stands for the others that are due too.
  std::optional<Onset> take_due();

 private:
  struct Watched {
    Condition condition;
    std::unique_ptr<ConditionWatch> watch;
    std::optional<Nanoseconds> held_until;
  };
  struct Waiting {
    Onset onset;
    const Watched* watched = nullptr;
    Nanoseconds held_until = 0;
  };

  Nanoseconds longest_delay() const { return std::min(last_ / 2, 5 * one_second); }
  bool is_due(const Waiting& waiting) const;

  Nanoseconds last_;
  std::vector<Watched> watched_;
  std::deque<Waiting> onsets_;  // in order
  Nanoseconds now_ = 0;
  Nanoseconds next_allowed_ = 0;
};

}  // namespace sampler::output
