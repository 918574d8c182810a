#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "attach/clock.h"

// Quantities as people write and read them. The parsers take any letter case, and throw UsageError.
namespace sampler::cli {

// The period of "250us" or of "99Hz".
attach::Duration parse_rate(std::string_view text);

// "30s", "1h30m"; a bare number is seconds.
attach::Duration parse_duration(std::string_view flag, std::string_view text, bool may_be_zero);

// "10%" as 0.1.
double parse_share(std::string_view flag, std::string_view text);

// "100MB", "1GiB" in bytes.
std::uint64_t parse_size(std::string_view flag, std::string_view text);

double seconds(attach::Duration time);

// "250 us", "1.5 s"
std::string format_time(double time_in_seconds);

// "1 thread", "12,000 samples"
std::string format_count(std::uint64_t count, std::string_view noun);

}  // namespace sampler::cli
