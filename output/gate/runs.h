#pragma once

#include <vector>

#include "output/gate/drift.h"
#include "output/profile/merge.h"
#include "output/profile/profile.h"
#include "output/query/tally.h"

namespace sampler::output {

enum class Side : std::uint8_t { base, changed };

// The runs of both sides of a comparison as one profile, in one unit and under stable names.
struct Runs {
  Profile profile;
  std::size_t base_count = 0;  // these come first
  std::size_t count = 0;
  std::vector<Index> of_labels;
  bool base_lacks_events = false;
  bool new_lacks_events = false;
  std::vector<float> drifts;  // by stack; empty if the runs are repeated, and show their spread themselves

  Tally tally_of(std::size_t stack) const;
  Index run_of(const Stack& stack) const { return of_labels[stack.labels]; }
  Side side_of(std::size_t run) const { return run < base_count ? Side::base : Side::changed; }
  std::size_t count_on(Side side) const { return side == Side::base ? base_count : count - base_count; }
  bool are_repeated() const { return count_on(Side::base) > 1 && count_on(Side::changed) > 1; }
};

class RunCollector {
 public:
  // All of the base first. Throws Error.
  void add(Side side, Profile run);
  Runs take();

 private:
  void note_drifts();

  Merger merger_;
  std::vector<std::vector<UnsteadyInstruction>> unsteady_;  // by run
  Runs runs_;
};

}  // namespace sampler::output
