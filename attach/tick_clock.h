#pragma once

#include <cstdint>
#include <random>

#include "attach/base/clock.h"

namespace sampler::attach {

// Says when to sample. Each gap is drawn afresh from half to one and a half periods, so work that repeats with the
// period is seen at every phase, and the length of a gap says nothing of the phase at which it ends.
class TickClock {
 public:
  TickClock(Duration period, Time start, std::uint32_t seed) : period_(period), due_(start), random_(seed) {}

  Time due() const { return due_; }
  void restart(Time start) { due_ = start; }

  // Takes the tick that is due, and returns how many more passed before `now`. Those are never made up for.
  std::uint64_t take(Time now) {
    const auto missed = static_cast<std::uint64_t>((now - due_) / period_);
    std::uniform_int_distribution<Duration::rep> gap(period_.count() / 2, period_.count() * 3 / 2);
    due_ += period_ * missed + Duration(gap(random_));
    if (due_ < now + period_ / 4) due_ = now + period_ / 4;
    return missed;
  }

 private:
  Duration period_;
  Time due_;
  std::minstd_rand random_;
};

}  // namespace sampler::attach
