#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "output/profile/profile.h"

// Quantities as people read them.
namespace sampler::output {

// "250 us", "1.5 s"
std::string format_time(double time_in_seconds);

// "1 thread", "12,000 samples"
std::string format_count(std::uint64_t count, std::string_view noun);

// 0.603 as "60.3%". Never rounded up to 100%: one stack that is missing must show.
std::string format_share(double share);

// A share that the user gave: 0.05 as "5%".
std::string format_limit(double share);

// "1.5 s", "12 MB" or "1,200", by the unit. It may be negative.
std::string format_weight(const Measure& measure, double weight);

// "2,982 samples, 2.94 s of CPU time"
std::string describe_size(const Profile& profile);

// Its name, or "values" if that is more than plain words.
std::string_view title_of(const Measure& measure);

}  // namespace sampler::output
