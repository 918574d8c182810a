#pragma once

#include "cli/summary/summary.h"

// The summary's tables of functions.
namespace sampler::cli {

// Whether much of the time of the program's hottest functions is shown as that of others. Ask before the lists are
// cut.
bool libraries_hide_own_code(const output::Summary& summary, const SummaryDetails& details);

void print_hot_tables(const output::Summary& summary, const SummaryDetails& details);

// The command that shows the lines of the program's hottest function, if libraries hide it.
void print_next_step(const output::Summary& summary, const SummaryDetails& details);

}  // namespace sampler::cli
