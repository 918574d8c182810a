#pragma once

#include <optional>
#include <vector>

#include "output/gate/culprit.h"

namespace sampler::output {

struct Blame {
  std::vector<Culprit> culprits;  // the largest growth first
  std::vector<bool> set_aside;    // the stacks whose growth is accounted for
};

// The innermost functions that grew by more than `limit`. A caller is among them only if it did so without them.
// A library's function is blamed only for growth that none of the program's own explains.
Blame find_blame(const Comparison& comparison, double limit);

// Where nearly all of the total's growth is, if it is in one place. This needs no rest to compare with.
struct MainCause {
  std::optional<Culprit> function;  // of the program's own, with the libraries that it calls
  bool is_outside_own_code = false;
};

MainCause find_main_cause(const Comparison& comparison, double limit);

}  // namespace sampler::output
