#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "attach/base/clock.h"
#include "output/profile/amounts.h"
#include "output/query/pattern.h"

// Quantities as people write and read them. The parsers take any letter case, and throw UsageError.
namespace sampler::cli {

// The period of "250us" or of "99Hz".
attach::Duration parse_rate(std::string_view text);

// "30s", "1h30m"; a bare number is seconds.
attach::Duration parse_duration(std::string_view flag, std::string_view text, bool may_be_zero);

// "10%" as 0.1.
double parse_share(std::string_view flag, std::string_view text, double least_percent = 0.001,
                   double most_percent = 100);

output::Pattern parse_pattern(std::string_view flag, const std::string& text, bool names_functions = false);

// "100MB", "1GiB" in bytes.
std::uint64_t parse_size(std::string_view flag, std::string_view text);

double seconds(attach::Duration time);

using output::format_count;
using output::format_time;

}  // namespace sampler::cli
