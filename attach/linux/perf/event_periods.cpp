#include "attach/linux/perf/event_periods.h"

#include <algorithm>
#include <utility>

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

// What one event costs the target, about. It is not measured, since the kernel does the work.
constexpr Duration event_cost = 10us;

// A ring holds at most 64 samples, and its reader may wait some milliseconds for a core.
constexpr Duration shortest_unasked = 100us;

constexpr int samples_per_task = 4;

constexpr double least_offset = 0.02;
constexpr double narrow_offset = 0.05;
constexpr double wide_offset = 0.22;

Duration draw_within(double most, Duration period, Duration last, std::minstd_rand& random) {
  const double offset = std::uniform_real_distribution(least_offset, most)(random);
  return std::chrono::duration_cast<Duration>(period * (last < period ? 1 + offset : 1 - offset));
}

}  // namespace

EventPeriods::EventPeriods(Duration wanted, double max_overhead) {
  const auto affordable = std::chrono::duration_cast<Duration>(event_cost / max_overhead);
  usual = std::max(wanted, affordable);
  shortest = std::min(usual, std::max({2 * affordable, usual / 20, shortest_unasked}));
}

Duration EventPeriods::draw(Duration period, Duration last, std::minstd_rand& random) {
  return draw_within(narrow_offset, period, last, random);
}

Duration EventPeriods::draw_widely(Duration last, std::minstd_rand& random) const {
  return draw_within(wide_offset, usual, last, random);
}

void BirthPeriod::start_short(Time now) {
  period_ = periods_.shortest;
  short_until_ = now + 50ms;
}

void BirthPeriod::note_exit(Duration ran) {
  if (ran >= 2 * samples_per_task * periods_.usual) return;
  brief_ += ran;
  ++brief_tasks_;
}

bool BirthPeriod::update(Time now) {
  Duration wanted = now < short_until_ ? period_ : periods_.usual;
  if (brief_tasks_ >= 2 && 10 * brief_ > sampled_) {
    wanted = std::clamp(brief_ / brief_tasks_ / samples_per_task, periods_.shortest, periods_.usual);
    short_until_ = now + 1s;
  }
  if (now - counted_since_ >= 1s) {
    counted_since_ = now;
    sampled_ /= 4;
    brief_ = brief_tasks_ < 4 ? Duration() : brief_ / brief_tasks_ * (brief_tasks_ / 4);
    brief_tasks_ /= 4;
  }
  // Each change starts the period again.
  const bool is_near = 3 * wanted > 2 * period_ && 2 * wanted < 3 * period_ && wanted != periods_.usual;
  return !is_near && std::exchange(period_, wanted) != wanted;
}

}  // namespace sampler::attach
