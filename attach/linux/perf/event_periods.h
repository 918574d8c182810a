#pragma once

#include <cstdint>
#include <random>

#include "attach/base/clock.h"

namespace sampler::attach {

// The periods that perf events may have in one recording.
struct EventPeriods {
  EventPeriods(Duration wanted, double max_overhead);

  // The kernel keeps strict time, and would see work that repeats with the period at one phase only. A period that
  // is a few percent off sweeps through them all. This one is on the other side of `period` than `last`.
  static Duration draw(Duration period, Duration last, std::minstd_rand& random);

  // Other work repeats with just such a period, and a narrow range would meet it often. So a thread that keeps
  // running gets one from a wide range around `usual`, after each `samples_per_draw`.
  Duration draw_widely(Duration last, std::minstd_rand& random) const;
  static constexpr unsigned samples_per_draw = 64;

  // A change makes the period start again. The next sample stands for this much more, on average.
  static Duration lost_by_change(Duration last) { return last / 2; }

  Duration usual;
  Duration shortest;  // for brief work
};

// A task's event fires first after a whole period, so it misses the start of each task, and all of a brief one.
// This chooses the period that new tasks of one lineage inherit: a short one while brief tasks do much of its work.
class BirthPeriod {
 public:
  explicit BirthPeriod(const EventPeriods& periods) : periods_(periods), period_(periods.usual) {}

  // Until it is known what kind of work there is.
  void start_short(Time now);

  void note_sample(Duration period) { sampled_ += period; }
  // A task has exited, having used this much CPU time in all.
  void note_exit(Duration ran);

  // True if the period has changed.
  bool update(Time now);
  Duration period() const { return period_; }

 private:
  EventPeriods periods_;
  Duration period_;
  Time short_until_;
  Time counted_since_;
  Duration sampled_{};
  Duration brief_{};
  std::int64_t brief_tasks_ = 0;
};

}  // namespace sampler::attach
