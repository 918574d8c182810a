#include "output/gate/change.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "output/gate/quantiles.h"

namespace sampler::output {
namespace {

struct Observation {
  double value = 0;
  double variance = 0;  // from sampling
};

}  // namespace

// Between the means of the two sides.
struct ChangeEstimator::Difference {
  std::array<double, 2> means{};
  double sampling_variance = 0;
  double spread_variance = 0;

  double size() const { return means[1] - means[0]; }
};

double Change::least_noise() const { return is_repeated ? std::min(noise, noise_of_runs) : noise; }

bool Change::grew_by(double limit) const {
  if (!has_rest || beside_rest <= limit) return false;
  // Any of many functions may seem to grow. Few have really grown to near the limit, so that is a single test.
  const bool is_beyond_noise =
      growth > std::max(limit, noise) && std::max(growth, at_base_speed) - noise_alone > limit;
  return (share_moved > 0 && is_beyond_noise) || (is_repeated && growth - noise_of_runs > limit);
}

bool Change::shrank_by(double limit) const {
  return (share_moved < 0 && growth + noise < -limit) || (is_repeated && growth + noise_of_runs < -limit);
}

ChangeEstimator::ChangeEstimator(const Runs& runs, const ByRun& all, std::size_t tests, double risk)
    : measure_(runs.profile.measure), base_count_(runs.base_count), count_(runs.count) {
  for (std::size_t run = 0; run < base_count_; ++run)
    base_total_ += all[run].weight / static_cast<double>(base_count_);
  const double risk_of_each = risk / static_cast<double>(std::max<std::size_t>(tests, 1));
  normal_ = normal_quantile(risk_of_each);
  normal_alone_ = normal_quantile(risk);
  if (count_ <= 2) return;
  student_ = student_quantile(risk_of_each, count_ - 2);
  student_alone_ = student_quantile(usual_risk, count_ - 2);
}

template <typename Observe>
ChangeEstimator::Difference ChangeEstimator::compare(const Observe& observe) const {
  const std::array counts = {static_cast<double>(base_count_), static_cast<double>(count_ - base_count_)};
  Difference difference;
  for (std::size_t run = 0; run < count_; ++run) {
    const std::size_t side = run < base_count_ ? 0 : 1;
    const Observation seen = observe(run);
    difference.means[side] += seen.value / counts[side];
    difference.sampling_variance += seen.variance / (counts[side] * counts[side]);
  }
  for (std::size_t run = 0; run < count_ && count_ > 2; ++run) {
    const double off = observe(run).value - difference.means[run < base_count_ ? 0 : 1];
    difference.spread_variance += off * off / static_cast<double>(count_ - 2) * (1 / counts[0] + 1 / counts[1]);
  }
  return difference;
}

// Sampling's variance is known. Only the spread beyond it is estimated from few runs, and needs Student's margin.
double ChangeEstimator::margin(const Difference& difference, double student) const {
  const double excess = std::max(difference.spread_variance - difference.sampling_variance, 0.0);
  return std::sqrt(normal_ * normal_ * difference.sampling_variance + student * student * excess);
}

// Exceptions are counted exactly. Every wait for a lock is there too, but how many there are is chance.
double ChangeEstimator::variance_of(const Tally& events) const {
  constexpr double bytes_between_samples = 102'400;
  const double variance = measure_.name == event::alloc        ? events.weight * bytes_between_samples
                          : measure_.name == event::contention ? events.squares
                                                               : 0;
  return variance / std::pow(std::max(base_total_, 1.0), 2);
}

// The same work allocates and throws the same on any runner, so amounts are compared as they are.
Change ChangeEstimator::measure_events(std::span<const Tally> part, std::span<const Tally> whole) const {
  const double unit = std::max(base_total_, 1.0);
  const Difference amounts = compare([&](std::size_t run) {
    return Observation{part[run].weight / unit, variance_of(part[run])};
  });
  const Difference shares = compare([&](std::size_t run) { return Observation{share_of(part[run], whole[run])}; });
  const double noise = margin(amounts, student_);
  const double alone =
      std::hypot(normal_quantile(usual_risk) * std::sqrt(amounts.sampling_variance),
                 student_alone_ * std::sqrt(std::max(amounts.spread_variance - amounts.sampling_variance, 0.0)));
  return {.base = amounts.means[0] * unit,
          .changed = amounts.means[1] * unit,
          .growth = amounts.size(),
          .beside_rest = amounts.size(),
          .noise = noise,
          .at_most = amounts.size() + alone,
          .share = std::max(shares.means[0], shares.means[1]),
          .has_rest = true,
          .is_repeated = true,
          .noise_of_runs = noise,
          .noise_alone = noise};
}

Change ChangeEstimator::measure(std::span<const Tally> part, std::span<const Tally> whole) const {
  if (measure_.is_events()) return measure_events(part, whole);
  const double unit = std::max(base_total_, 1.0);
  const Difference wholes = compare([&](std::size_t run) { return Observation{whole[run].weight / unit}; });
  const auto share_times = [&](std::size_t run, double scale) {
    return Observation{share_of(part[run], whole[run]) * scale,
                       share_variance(part[run], whole[run]) * scale * scale};
  };
  const Difference shares = compare([&](std::size_t run) { return share_times(run, 1); });
  const Difference times = compare([&](std::size_t run) { return share_times(run, whole[run].weight / unit); });
  // As if all runs of a side had taken equally long.
  const Difference evened = compare([&](std::size_t run) {
    Observation seen = share_times(run, wholes.means[run < base_count_ ? 0 : 1]);
    seen.variance += std::pow(part[run].drift / unit, 2);
    return seen;
  });

  const auto [base, changed] = times.means;
  const std::array rest = {wholes.means[0] - base, wholes.means[1] - changed};
  // A runner that got faster is not assumed here: the rest may have been optimised.
  const auto beside = [&, base = base, changed = changed](const std::array<double, 2>& others) {
    return changed / (others[0] > 1e-9 ? std::max(others[1] / others[0], 1.0) : 1) - base;
  };
  Change change = {base * unit, changed * unit, times.size(), beside(rest), margin(evened, student_)};
  change.noise_alone = count_ <= 2 ? normal_alone_ * std::sqrt(evened.sampling_variance) : change.noise;
  change.at_base_speed =
      changed / (rest[0] > 1e-9 ? std::clamp(rest[1] / rest[0], 1 / (1 + usual_drift), 1.0) : 1) - base;
  change.share = std::max(shares.means[0], shares.means[1]);
  change.has_rest = std::min(shares.means[0], shares.means[1]) < 1 - least_rest;
  if (std::abs(shares.size()) > margin(shares, student_)) change.share_moved = shares.size() > 0 ? 1 : -1;
  change.is_repeated = base_count_ > 1 && count_ - base_count_ > 1;
  change.noise_of_runs = margin(times, student_);
  change.at_most = beside(wholes.means) + margin(shares, student_alone_) * wholes.means[0];
  if (change.is_repeated) change.at_most = std::min(change.at_most, change.growth + margin(times, student_alone_));
  return change;
}

double ChangeEstimator::resolution(std::span<const Tally> whole) const {
  const auto half_of = [&](std::size_t run) {
    Tally half = whole[run];
    half.weight /= 2;
    half.squares /= 2;
    return Observation{0, measure_.is_events() ? variance_of(half) : share_variance(half, whole[run])};
  };
  return margin(compare(half_of), 0);
}

}  // namespace sampler::output
