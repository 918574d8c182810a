#pragma once

#include <ctime>
#include <optional>

#include "attach/base/clock.h"

namespace sampler::attach {

// None once the clock's process is gone.
inline std::optional<Duration> read_cpu_clock(clockid_t clock) {
  timespec used = {};
  if (::clock_gettime(clock, &used) != 0) return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace sampler::attach
