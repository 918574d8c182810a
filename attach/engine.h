#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/clock.h"
#include "attach/process_selector.h"
#include "attach/raw_sample.h"
#include "attach/target/process.h"

namespace sampler::attach {

enum class Mode : std::uint8_t { cpu, wall };

struct SamplingOptions {
  Mode mode = Mode::cpu;
  Duration period = std::chrono::milliseconds(1);
  Duration delay{};
  std::optional<Duration> duration;
  std::optional<Duration> every;  // the length of an interval
  double max_overhead = 0.1;      // the share of a thread's time for which it may be held
  bool children = false;
  bool force_stops = false;  // also where a stop is not known to be safe
  bool kernel_frames = false;
  ThreadFilter wants_thread;
  ProcessSelector selector;
};

// Set from outside while an engine runs.
struct Requests {
  const std::atomic<bool>& stop;
  std::atomic<bool>& save;  // the engine clears it
};

// A way of taking snapshots.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual std::string_view name() const = 0;
  virtual bool needs_ptrace() const = 0;

  // Call it before `run`, and before the target is touched. Throws Error if this engine cannot work here.
  virtual void prepare() = 0;

  // For `sampler run`: this process is about to load its program, and will be the target.
  virtual void expect(ProcessId /*command*/, const SamplingOptions& /*options*/) {}

  // Samples until the duration is over, a stop is requested or, unless `options` has a selector, all of `targets`
  // have exited. Every thread runs free when this returns or throws. Returns the statistics of the last interval.
  virtual SamplingStats run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                            const Requests& requests) = 0;
};

// The engines of this platform, the preferred one first.
std::vector<std::unique_ptr<Engine>> available_engines();

// For the help.
const char* engine_choices();

// CPU time that this program has used so far.
Duration own_cpu_time();

// Empty if it is not known.
std::string host_name();

}  // namespace sampler::attach
