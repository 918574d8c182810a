#pragma once

#include <string_view>

// Each reads a user's file, and does all that the commands do with it. They abort if a total changes on the way.
namespace sampler::test {

void use_pprof(std::string_view file);
void use_any_profile(std::string_view file);
void use_budgets(std::string_view file);

}  // namespace sampler::test
