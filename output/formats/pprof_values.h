#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "output/profile/profile.h"

namespace sampler::output {

// A pprof sample has any number of values. This takes from them the two that a Stack has.
class PprofValues {
 public:
  // `preferred` is the file's default type. Without one the last is taken, as pprof does. Throws Error.
  PprofValues(const std::vector<Measure>& types, std::string_view preferred, const Measure& period_type,
              Weight period);

  const Measure& measure() const { return measure_; }
  Weight period() const { return period_; }

  // Throws Error.
  void fill(std::span<const Weight> values, Stack& stack) const;

 private:
  std::size_t count_;
  std::size_t weight_column_ = 0;
  std::optional<std::size_t> samples_column_;
  Measure measure_;
  Weight scale_ = 1;
  Weight period_ = 1;
};

}  // namespace sampler::output
