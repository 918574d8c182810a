#pragma once

#include <cstdint>
#include <utility>

#include "attach/base/clock.h"

namespace sampler::unwind {

// The time since a runtime last had a chance to free code. A sample is walked some time after it was taken, and
// what lies at an address by then is known to be what the sample ran only if the sample was taken since.
class NoCodeFreedSince {
 public:
  // `count` has just been read. It is 0 at the runtime's start, and changes before anything that ran is freed.
  void note(std::uint64_t count) {
    if (std::exchange(count_, count) != count) interrupt();
  }

  // Code is seen to have been freed.
  void interrupt() { start_ = attach::Clock::now(); }

  attach::Time start() const { return start_; }

 private:
  std::uint64_t count_ = 0;
  attach::Time start_ = attach::Time::min();
};

}  // namespace sampler::unwind
