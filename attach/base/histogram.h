#pragma once

#include <array>
#include <cstdint>

#include "attach/base/clock.h"

namespace sampler::attach {

// Percentiles of any number of durations, to about 3%, in fixed memory.
class Histogram {
 public:
  void add(Duration value);
  void add(const Histogram& other);
  Duration percentile(double fraction) const;
  Duration total() const { return total_; }
  std::uint64_t count() const { return count_; }

 private:
  static constexpr unsigned step_bits = 4;
  std::array<std::uint64_t, 64U << step_bits> buckets_{};
  std::uint64_t count_ = 0;
  Duration total_{};
};

}  // namespace sampler::attach
