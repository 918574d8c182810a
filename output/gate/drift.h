#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// A function that spends nearly all of its time at one instruction is waiting there, most often for memory. Other
// work on the host decides how long that takes. If its share wanders within a run, it may do so between runs too.
struct UnsteadyInstruction {
  std::uint64_t address = 0;
  std::string function;
  double drift = 0;  // the standard deviation of its time beyond chance, as a fraction of that time
};

// None if the run has no timeline.
std::vector<UnsteadyInstruction> find_unsteady_instructions(const Profile& run);

}  // namespace sampler::output
