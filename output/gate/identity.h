#pragma once

#include <string>

namespace sampler::output {

// A frame's name without what changes from one build or run to the next: addresses, the numbers of lambdas and
// closures, the suffixes of a compiler's copies, and the file or socket of a wait.
std::string stable_name(std::string name);

}  // namespace sampler::output
