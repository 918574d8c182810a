#pragma once

#include "output/reports/report.h"

// In a tree `top` counts branches, the hottest first. Depth is free, or the way to `main` would use it up.
namespace sampler::output {

void add_tree_rows(const Profile& profile, const Grouping& grouping, const Cutoff& cutoff, Report& report);

void add_caller_rows(const Profile& profile, const Grouping& grouping, const Pattern& callee, const Cutoff& cutoff,
                     Report& report);

void add_callee_rows(const Profile& profile, const Grouping& grouping, const Pattern& caller, const Cutoff& cutoff,
                     Report& report);

}  // namespace sampler::output
