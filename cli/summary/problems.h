#pragma once

#include "cli/summary/summary.h"

// What the summary says a profile lacks, and why.
namespace sampler::cli {

// The lines Empty, No stack and No names.
void print_gaps(const output::Summary& summary, const SummaryDetails& details);

void print_warnings(const output::Statistics& statistics, const SummaryDetails& details);

}  // namespace sampler::cli
