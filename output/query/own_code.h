#pragma once

#include "output/profile/profile.h"

namespace sampler::output {

// False for a shared library, a runtime, the kernel, a language's standard library, and a frame with no name.
bool is_own_code(const Profile& profile, const Location& location, const Function& function);

}  // namespace sampler::output
