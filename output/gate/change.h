#pragma once

#include <span>
#include <vector>

#include "output/gate/runs.h"
#include "output/query/tally.h"

// The statistic, which docs/ci.md explains.
namespace sampler::output {

using ByRun = std::vector<Tally>;

// The speeds of shared runners differ by this much.
constexpr double usual_drift = 0.25;

// A share below this is too little to show how fast the runner was.
constexpr double least_rest = 0.02;

// How a part of the program differs between the sides. Each is a fraction of the base's total, unless it says
// otherwise.
struct Change {
  double base = 0;  // the mean weight of a run
  double changed = 0;
  double growth = 0;
  double beside_rest = 0;  // the same, less any slowdown that the rest of the program shows too
  double noise = 0;        // what chance may add to the growth
  double at_most = 0;      // a growth past this is ruled out
  double share = 0;        // of its own side: the larger of the two
  bool has_rest = false;
  int share_moved = 0;       // beyond noise: 1 if up, -1 if down
  bool is_repeated = false;  // or it is of events: either way, the runner's speed cannot explain it
  double noise_of_runs = 0;  // from the spread of the times themselves, which takes in the runner's speed
  double at_base_speed = 0;  // the growth, if the rest has shrunk only because the runner was faster
  double noise_alone = 0;    // `noise`, if it were the only test

  // The noise of whichever test is the sharper.
  double least_noise() const;
  bool grew_by(double limit) const;
  bool shrank_by(double limit) const;
};

// Measures changes, with margins wide enough for `tests` of them together to have the given risk of a false alarm.
class ChangeEstimator {
 public:
  static constexpr double usual_risk = 0.05;

  ChangeEstimator(const Runs& runs, const ByRun& all, std::size_t tests, double risk = usual_risk);

  // `whole` is the part and what it is compared with.
  Change measure(std::span<const Tally> part, std::span<const Tally> whole) const;

  // The noise of sampling alone, for a part that is half of the whole.
  double resolution(std::span<const Tally> whole) const;

  double base_total() const { return base_total_; }

 private:
  struct Difference;
  template <typename Observe>
  Difference compare(const Observe& observe) const;
  double margin(const Difference& difference, double student) const;
  double variance_of(const Tally& events) const;
  Change measure_events(std::span<const Tally> part, std::span<const Tally> whole) const;

  const Measure& measure_;
  std::size_t base_count_;
  std::size_t count_;
  double base_total_ = 0;
  double normal_;
  double normal_alone_;
  double student_ = 0;
  double student_alone_ = 0;
};

}  // namespace sampler::output
