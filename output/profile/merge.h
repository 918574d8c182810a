#pragma once

#include <optional>

#include "output/profile/interner.h"
#include "output/profile/profile.h"
#include "output/profile/timeline_merger.h"

namespace sampler::output {

// Adds profiles up. Bare counts, as in folded stacks, are taken to be at the period of the first profile that has
// one. The sum has a timeline if all of them have one, and each kind of event that any of them has.
class Merger {
 public:
  // Throws Error if it measures something else than those before it.
  void add(Profile profile);
  Profile take();

 private:
  struct SamePath {
    std::size_t operator()(const Stack& stack) const;
    bool operator()(const Stack& a, const Stack& b) const {
      return a.labels == b.labels && a.locations == b.locations;
    }
  };

  void agree_on_measure(Profile& profile);
  void add_parts(Profile& profile);
  void add_events(Profile& profile);
  void take_events(Profile& merged);

  std::optional<Profile> head_;  // all but its lists
  Interner<Mapping> mappings_;
  Interner<Function> functions_;
  Interner<Location> locations_;
  Interner<Labels> label_sets_;
  Interner<Stack, SamePath, SamePath> stacks_;
  Weight weight_ = 0;
  std::size_t frames_ = 0;
  TimelineMerger timelines_;
  std::vector<Merger> events_;  // for each of the `event_measures`, once a profile has had any
};

}  // namespace sampler::output
