#include "output/gate/quantiles.h"

#include <cmath>
#include <numbers>

namespace sampler::output {
namespace {

template <typename Tail>
double solve(const Tail& tail, double risk) {
  double low = 0;
  double high = 1e9;
  for (int step = 0; step < 70; ++step) {
    const double middle = (low + high) / 2;
    (tail(middle) > risk ? low : high) = middle;
  }
  return high;
}

// For whole degrees of freedom the distribution is a finite series in the cosine of this angle.
double student_tail(double value, std::size_t degrees) {
  const double angle = std::atan(value / std::sqrt(static_cast<double>(degrees)));
  const double cosine = std::cos(angle);
  const bool is_odd = degrees % 2 == 1;
  double series = 0;
  double term = is_odd ? cosine : 1;
  for (std::size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    series += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  series *= std::sin(angle);
  return (1 - (is_odd ? 2 / std::numbers::pi * (angle + series) : series)) / 2;
}

}  // namespace

double normal_quantile(double risk) {
  return solve([](double value) { return std::erfc(value / std::numbers::sqrt2) / 2; }, risk);
}

double student_quantile(double risk, std::size_t degrees_of_freedom) {
  return solve([&](double value) { return student_tail(value, degrees_of_freedom); }, risk);
}

}  // namespace sampler::output
