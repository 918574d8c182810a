#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "output/reports/report.h"
#include "output/reports/table.h"

// What every view starts with. `kept` is the share of the files' weight that the filters left in `profile`.
namespace sampler::output {

// One line.
std::string report_heading(const Profile& profile, double kept);

// It ends with an empty list of `rows`.
nlohmann::ordered_json report_head(const Profile& profile, double kept, const ReportOptions& options);

// What stands in place of the rows, with the name that was perhaps meant.
std::string nothing_matches(const Profile& profile, const Pattern& pattern, const Style& style);

}  // namespace sampler::output
