#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "attach/base/clock.h"

namespace sampler::attach {

// An event of .NET's, which is the same through EventPipe and through ETW. The runtime does not describe them, so
// their readers know the layouts.
struct RuntimeEvent {
  // A rundown lists what is there already, in events of its own numbering.
  static constexpr std::uint32_t in_rundown = 1U << 16;
  // The runtime's own profiler has one event.
  static constexpr std::uint32_t thread_sample = 1U << 17;
  static constexpr std::uint32_t process_info = (1U << 18) + 1;

  std::uint32_t id = 0;
  Time time;  // by the target's clock
  std::uint64_t thread = 0;
  std::vector<std::uint8_t> payload;
  std::shared_ptr<const std::vector<std::uint64_t>> stack;  // of managed code, leaf first; may be null
};

}  // namespace sampler::attach
