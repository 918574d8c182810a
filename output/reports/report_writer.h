#pragma once

#include <string>

#include "output/reports/report.h"
#include "output/reports/table.h"

namespace sampler::output {

// `kept` is the share of the files' weight that the filters left in `profile`.
std::string write_report(const Profile& profile, double kept, const ReportOptions& options, const Style& style);

}  // namespace sampler::output
