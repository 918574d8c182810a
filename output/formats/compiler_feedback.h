#pragma once

#include <string>
#include <string_view>

#include "output/profile/profile.h"

// Formats that feed the next build. Both leave out the kernel and the C and C++ runtimes, which are not being
// built. Both throw Error if the profile has stacks, but nothing that they can use.
namespace sampler::output {

// Linker names, one a line and the hottest first, for `--symbol-ordering-file`.
std::string write_symbol_order(const Profile& profile);

// LLVM's text sample profile, for `clang -fprofile-sample-use`.
std::string write_llvm_sample(const Profile& profile);

// The name by which the build knows the function. Empty if it has none, or is not of the user's code.
std::string_view linker_name(const Profile& profile, const Location& location, const Line& line);

}  // namespace sampler::output
