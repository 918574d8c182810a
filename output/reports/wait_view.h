#pragma once

#include "output/reports/report.h"

namespace sampler::output {

// A row for each place where the program waits, and each thing that it waits on there. Idle ones come last.
void add_wait_rows(const Profile& profile, const ReportOptions& options, Report& report);

// Where the time went that was not idle, the most first: running functions, and waits as their rows name them.
std::vector<HotFunction> busy_places(const Profile& profile);

}  // namespace sampler::output
