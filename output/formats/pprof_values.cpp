#include "output/formats/pprof_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/base/error.h"
#include "output/profile/limits.h"
#include "output/profile/measures.h"

namespace sampler::output {
namespace {

// 0 if it is no unit of time.
Weight nanoseconds_in(std::string_view unit) {
  return unit == "nanoseconds" || unit == "ns"    ? 1
         : unit == "microseconds" || unit == "us" ? 1'000
         : unit == "milliseconds" || unit == "ms" ? 1'000'000
         : unit == "seconds" || unit == "s"       ? 1'000'000'000
                                                  : 0;
}

}  // namespace

std::size_t default_column(const std::vector<Measure>& types, std::string_view preferred) {
  if (types.empty()) throw Error("the pprof data does not say what it measures", "copy or record it again");
  for (std::size_t column = types.size(); column-- > 0;) {
    if (!preferred.empty() && types[column].name == preferred) return column;
  }
  return types.size() - 1;
}

std::size_t column_named(const std::vector<Measure>& types, std::string_view name) {
  std::vector<std::string_view> present;
  present.reserve(types.size());
  for (const Measure& type : types) {
    if (answers_to(type, name)) return present.size();
    present.push_back(type.name);
  }
  refuse_measure(name, present);
}

PprofValues::PprofValues(const std::vector<Measure>& types, std::size_t column, const Measure& period_type,
                         Weight period)
    : count_(types.size()), weight_column_(column), measure_(types[column]) {
  const std::size_t counted =
      measure_.unit == unit::count || weight_column_ == 0 ? weight_column_ : weight_column_ - 1;
  if (types[counted].unit == unit::count) samples_column_ = counted;

  const Weight period_in_time = limit::product(std::max<Weight>(period, 0), nanoseconds_in(period_type.unit));
  if (const Weight size = nanoseconds_in(measure_.unit)) {
    measure_.unit = unit::nanoseconds;
    scale_ = size;
    period_ = std::max(period_in_time, size);
  } else if (measure_.unit == unit::count && period_in_time > 0) {
    measure_ = {period_type.name, unit::nanoseconds};
    scale_ = period_ = period_in_time;
  } else if (measure_.unit == unit::millionths) {
    period_ = one_count;
  } else if (measure_.unit == unit::events && period_type == measure_) {
    period_ = std::max<Weight>(period, 1);
  }
}

void PprofValues::fill(std::span<const Weight> values, Stack& stack) const {
  if (values.size() != count_) {
    throw Error(fmt::format("a sample has {} values, where the file has {} kinds", values.size(), count_),
                "copy or record it again");
  }
  const Weight samples = samples_column_ ? values[*samples_column_] : 1;
  if (values[weight_column_] < 0 || samples < 0)
    throw Error("a sample is negative", "give the two profiles to `sampler diff`, not their difference");
  stack.weight = limit::product(values[weight_column_], scale_);
  const bool follows_period = !samples_column_ && period_ > scale_;
  stack.samples = static_cast<std::uint64_t>(follows_period ? (stack.weight + period_ / 2) / period_ : samples);
}

}  // namespace sampler::output
