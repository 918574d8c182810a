#pragma once

#include <vector>

#include "output/profile/profile.h"
#include "output/query/pattern.h"

namespace sampler::output {

// Which frames are charged to their callers.
struct Folding {
  std::vector<Pattern> names;
  bool libraries = false;    // all that is not the program's own
  bool keeps_waits = false;  // though libraries are folded; a timeline tells waiting from running by those frames
};

// Takes those frames out. Each stack keeps its place, weight and labels. `claims` are those of `OwnCode`.
void fold(Profile& profile, const Folding& folding, const std::vector<Pattern>& claims);

}  // namespace sampler::output
