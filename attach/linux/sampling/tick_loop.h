#pragma once

#include "attach/linux/sampling/process_set.h"
#include "attach/tick_clock.h"

namespace sampler::attach {

// A command whose events were opened before its `exec`.
struct CoveredCommand {
  ProcessId id = 0;
  Time start;
};

// The timing of one recording. It never waits for a stop: a thread that is queued for a core, or in disk wait,
// stops much later.
class TickLoop {
 public:
  // How soon a request to end, or the target's exit, is noticed when ticks are far apart.
  static constexpr Duration longest_sleep = std::chrono::milliseconds(25);

  // The statistics of each interval have `problems`.
  TickLoop(SamplingContext& context, const LinuxProcesses& named, std::optional<CoveredCommand> command,
           const Requests& requests, SamplingStats problems);

  // Samples until the recording is over or this program is to be suspended. No thread is held afterwards.
  void run();
  SamplingStats finish();
  // In place of `finish`, once the tracer has been abandoned.
  SamplingStats salvage() { return take_stats(std::min(Clock::now(), end_)); }

 private:
  SamplingStats take_stats(Time end);
  void end_interval(Time now);
  void drain_events(Time now);
  bool is_calm() const;
  Duration coasting_time() const;
  Time next_look() const;
  bool is_over();
  void tick(Time now);

  SamplingContext& context_;
  ProcessSet processes_;
  Requests requests_;
  SamplingStats problems_;

  Time interval_start_;
  Time interval_end_;
  Time end_;
  Time finished_;
  TickClock ticks_;
  Time next_drain_;
};

}  // namespace sampler::attach
