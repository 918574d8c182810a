#pragma once

#include <random>
#include <string>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::test {

// Names that have broken other tools, as bytes.
const std::vector<std::string>& hostile_names();

// With inlined calls, recursion, markers, modules and threads. Its weights are whole periods.
output::Profile random_profile(std::mt19937& random);

// Spreads each stack over a few slices in 10 s, which are rounded as a recording's are.
void add_random_timeline(output::Profile& profile, std::mt19937& random);

// Gives it allocations and exceptions, in the same stacks as its time but with other weights, and with types.
void add_events(output::Profile& profile);

// Distinct stacks that branch as a large program's do.
output::Profile large_profile(std::size_t stacks);

// Each stack has one frame of a hostile name, in a thread of that name, and weighs 10 periods.
output::Profile hostile_profile();

// `ascii` as Windows PowerShell writes it: UTF-16 with a mark, and CRLF.
std::string as_powershell_writes(const std::string& ascii);

}  // namespace sampler::test
