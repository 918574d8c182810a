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
  // Takes its weight from that one of the `types`. Throws Error.
  PprofValues(const std::vector<Measure>& types, std::size_t column, const Measure& period_type, Weight period);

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

// The file's `preferred` type, or else the last, as pprof does. Throws Error.
std::size_t default_column(const std::vector<Measure>& types, std::string_view preferred);
// The one that --measure asks for. Throws Error.
std::size_t column_named(const std::vector<Measure>& types, std::string_view name);

}  // namespace sampler::output
