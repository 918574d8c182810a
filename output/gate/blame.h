#pragma once

#include <string>
#include <vector>

#include "output/gate/comparison.h"

namespace sampler::output {

struct Culprit {
  std::string name;
  Change change;      // with its callees
  std::string under;  // if it has several callers, the one under which it grew most
  Home home;
};

struct Blame {
  std::vector<Culprit> culprits;  // the largest growth first
  std::vector<bool> set_aside;    // the stacks whose growth is accounted for
};

// The innermost functions that grew by more than `limit`. A caller is among them only if it did so without them.
Blame find_blame(const Comparison& comparison, double limit);

}  // namespace sampler::output
