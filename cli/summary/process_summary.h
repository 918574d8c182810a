#pragma once

#include "cli/summary/summary.h"

// What the summary says of each process.
namespace sampler::cli {

// Processes are ranked by the time that they ran, since in wall mode all threads weigh the same.
void note_processes(const output::Profile& profile, output::Summary& summary, SummaryDetails& details);

// Adds the processes of a later interval. `total_details.sampling` must have had that interval's added.
void add_processes(output::Summary& total, SummaryDetails& total_details, const SummaryDetails& details);

// Nothing unless there are several.
void print_processes(const output::Summary& summary, const SummaryDetails& details);

}  // namespace sampler::cli
