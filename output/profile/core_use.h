#pragma once

#include "output/profile/profile.h"

namespace sampler::output {

// Neither blocked nor queued.
bool is_on_core(const Labels& labels);

// Whether the labels say that it ran in the kernel. Its stack need have no frame of the kernel's.
bool is_in_kernel_mode(const Labels& labels);

// The time for which threads had a core, or waited for one.
struct CoreUse {
  Weight user = 0;
  Weight kernel = 0;
  Weight queued = 0;

  Weight running() const { return user + kernel; }
  void add(const Profile& profile, const Stack& stack);
  void add(const CoreUse& more);
};

}  // namespace sampler::output
