#pragma once

#include <string>

#include "output/query/time_range.h"

namespace sampler::cli {

// "2.5s", "-10s", "14:03:20.5" or "2026-03-01T14:03:20". The last two are local, unless they end in Z or an offset.
// Throws UsageError.
output::TimeBound parse_time_bound(const std::string& flag, const std::string& text);

// Throws UsageError if it is plain from the bounds alone that they are the wrong way round.
void check_order(const output::TimeRange& range);

}  // namespace sampler::cli
