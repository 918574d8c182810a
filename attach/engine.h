#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "attach/clock.h"
#include "attach/histogram.h"
#include "attach/process.h"
#include "attach/sample.h"

namespace sampler::attach {

enum class Mode : std::uint8_t { cpu, wall };

struct SamplingOptions {
  Mode mode = Mode::cpu;
  Duration period = std::chrono::milliseconds(1);
  Duration delay{};
  std::optional<Duration> duration;
  double max_overhead = 0.1;  // the share of a thread's time for which it may be held
  bool children = false;
  ThreadFilter wants_thread;
};

enum class Ending : std::uint8_t { duration, target_exited, asked };

struct SamplingStats {
  Ending ending = Ending::duration;
  std::string_view engine;  // the one that took most of the samples; never "auto"
  Duration duration{};
  std::uint64_t ticks = 0;
  std::uint64_t missed_ticks = 0;
  std::uint64_t processes = 0;
  std::uint64_t event_samples = 0;
  std::uint64_t lost_records = 0;   // the kernel had no room for them
  bool kernel_time_unseen = false;  // events were allowed for user code only
  Histogram stops;
  std::uint64_t spared_stops = 0;     // left out to keep within `max_overhead`
  std::uint64_t refused_stops = 0;    // another tracer had the thread, or it gained privileges
  std::uint64_t restarted_calls = 0;  // a stop broke into them, and they were repeated unseen
  std::uint64_t shortened_calls = 0;  // a stop made them return early
  std::vector<ThreadLabel> shortened_threads;
};

// A way of taking snapshots.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual std::string_view name() const = 0;
  virtual bool needs_ptrace() const = 0;

  // Call it before `run`, and before the target is touched. Throws Error if this engine cannot work here.
  virtual void prepare() = 0;

  // Samples until the duration is over, the target has exited or `stop` is set. Every thread of the target runs
  // free when this returns or throws.
  // A null target is one that has exited already.
  virtual SamplingStats run(const std::shared_ptr<Process>& target, const SamplingOptions& options,
                            SampleSink& sink, const std::atomic<bool>& stop) = 0;
};

// The engines of this platform, the preferred one first.
std::vector<std::unique_ptr<Engine>> available_engines();

// CPU time that this program has used so far.
Duration own_cpu_time();

}  // namespace sampler::attach
