#pragma once

#include <deque>

#include "cli/recorder/recording.h"
#include "output/profile/merge.h"
#include "output/timeline/triggers.h"

namespace sampler::cli {

// Keeps the last intervals of a recording in memory, and says when they are to be written. One thread at a time
// owns it.
class FlightRecorder {
 public:
  // It forgets a segment at a time, and has about this many.
  static constexpr int segments_in_ring = 20;
  // Past either of these, the oldest segments go early.
  static constexpr std::size_t most_stacks = 2'000'000;
  static constexpr std::size_t most_frames = 64'000'000;

  // At which the engine is to end its intervals.
  static attach::Duration interval_for(const RecordOptions& options);

  explicit FlightRecorder(const RecordOptions& options);

  // Returns the onset for which a profile is due now, if any.
  std::optional<output::Triggers::Onset> add(Recording::Result interval);
  // For the end of the recording: one that is not due yet.
  const output::Triggers::Onset* waiting() const { return triggers_.waiting(); }

  // All that it holds, as one recording. `onset` may be null.
  Recording::Result contents(const output::Triggers::Onset* onset);
  // As a time of the profile that `contents` has just given.
  output::Nanoseconds time_in_contents(const output::Triggers::Onset& onset) const { return onset.time - start_; }

 private:
  void close_segment();
  void forget_oldest();
  void keep_within_budget();

  output::Nanoseconds last_;
  bool stores_times_;
  output::Triggers triggers_;

  std::deque<Recording::Result> segments_;
  Recording::Result open_;  // of its profile, only the start and the duration
  output::Merger open_stacks_;
  bool is_open_ = false;

  // From the start of the recording.
  output::Nanoseconds start_ = 0;
  output::Nanoseconds end_ = 0;
  std::chrono::nanoseconds date_of_end_{};
  attach::SamplingStats forgotten_;
  bool was_too_large_ = false;
};

}  // namespace sampler::cli
