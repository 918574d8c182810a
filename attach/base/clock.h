#pragma once

#include <chrono>

namespace sampler::attach {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::nanoseconds;

}  // namespace sampler::attach
