#pragma once

#include "output/profile.h"

namespace sampler::output {

// Whether the thread only waits for new work or for time to pass, and not for a lock, a disk or an answer.
bool is_idle(const Profile& profile, const Stack& stack);

}  // namespace sampler::output
