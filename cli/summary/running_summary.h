#pragma once

#include "cli/summary/summary.h"

namespace sampler::cli {

// Adds the summary of a later interval to that of the ones before it. Counts of distinct things keep their
// greatest.
void add_interval(output::Summary& total, SummaryDetails& total_details, const output::Summary& part,
                  const SummaryDetails& details);

}  // namespace sampler::cli
