#pragma once

#include "cli/summary/summary.h"

// What the summary says of the time on a core, and of the time spent waiting for one.
namespace sampler::cli {

void note_core_use(const output::Profile& profile, output::Statistics& statistics, SummaryDetails& details);

// The lines CPU, Queued and Throttled.
void print_core_use(const output::Statistics& statistics, const SummaryDetails& details);

// Keeps the cgroups that were throttled longest, as they too may come and go for days.
void limit_throttled_cgroups(attach::SamplingStats& sampling);

}  // namespace sampler::cli
