#pragma once

#include <string>
#include <vector>

#include "output/reports/report.h"
#include "output/reports/table.h"

namespace sampler::output {

// The source of the functions that match `options.subject`, with each line's share. `folders` are searched first.
std::string write_source(const Profile& profile, double kept, const ReportOptions& options,
                         const std::vector<std::string>& folders, const Style& style);

}  // namespace sampler::output
