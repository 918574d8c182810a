#include "attach/base/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sampler::attach {

// A bucket's index is a small floating-point number: the shift, then the bits that follow the leading one.
void Histogram::add(Duration value) {
  const auto nanoseconds = static_cast<std::uint64_t>(std::max<Duration::rep>(value.count(), 0));
  const auto width = static_cast<unsigned>(std::bit_width(nanoseconds));
  const unsigned shift = width > step_bits + 1 ? width - step_bits - 1 : 0;
  ++buckets_[(std::uint64_t{shift} << step_bits) + (nanoseconds >> shift)];
  ++count_;
  total_ += value;
}

void Histogram::add(const Histogram& other) {
  for (std::size_t index = 0; index < buckets_.size(); ++index) buckets_[index] += other.buckets_[index];
  count_ += other.count_;
  total_ += other.total_;
}

Duration Histogram::percentile(double fraction) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (std::uint64_t index = 0; index < buckets_.size(); ++index) {
    seen += buckets_[index];
    if (seen == 0 || seen < rank) continue;
    const std::uint64_t shift = std::max<std::uint64_t>(index >> step_bits, 1) - 1;
    const std::uint64_t low = (index - (shift << step_bits)) << shift;
    return std::min(Duration(low + (std::uint64_t{1} << shift) / 2), total_);
  }
  return {};
}

}  // namespace sampler::attach
