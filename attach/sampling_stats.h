#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/clock.h"
#include "attach/base/error.h"
#include "attach/base/histogram.h"
#include "attach/process_selector.h"
#include "attach/stop_hazard.h"
#include "attach/target/thread.h"

namespace sampler::attach {

// The most that are watched at a time. Further threads are not looked at, and their CPU time has no stack.
constexpr std::size_t max_threads = 32'768;

constexpr std::size_t most_named_threads = 20;

constexpr std::string_view hidden_calls_warning =
    "the system calls of blocked threads may not be read, so some have no stack; run as root or as the process's "
    "user, or add CAP_DAC_READ_SEARCH";

enum class Ending : std::uint8_t { duration, target_exited, asked, interval };

// What the CPU quota of one cgroup has done to the processes in it.
struct Throttling {
  double cores = 0;  // the quota
  std::uint64_t periods = 0;
  std::uint64_t throttled_periods = 0;
  Duration time{};  // summed over the cores on which they had to wait
};

// How a stretch of sampling went.
struct SamplingStats {
  Ending ending = Ending::duration;
  std::string_view engine;  // the one that took most of the samples; never "auto"
  Time end;
  Duration duration{};
  Duration clock_lead{};             // of the samples' times over `end`, if the engine has a clock of its own
  bool was_requested = false;        // a request to save came during it
  std::optional<Duration> cpu_used;  // by the threads that were sampled, if the engine knows
  Duration queued{};                 // for which they waited for a core
  std::map<std::string, Throttling> throttling;  // by the cgroup's path; only those that have a quota
  std::uint64_t ticks = 0;
  std::uint64_t missed_ticks = 0;
  std::uint64_t processes = 0;  // those that were there at its start, and then
  std::uint64_t new_processes = 0;
  std::uint64_t event_samples = 0;
  std::uint64_t bpf_samples = 0;           // those among them with an interpreter's frames or a deep stack from BPF
  std::uint64_t copies_left_to_stops = 0;  // that BPF failed to make, where they were too many to be left out
  std::uint64_t missing_copies = 0;        // the same, of threads that may not be stopped
  Duration event_period{};                 // which `max_overhead` may make longer than the one asked for
  std::uint64_t lost_records = 0;          // the kernel had no room for them
  bool kernel_time_unseen = false;         // events were allowed for user code only
  bool threads_were_many = false;
  std::optional<Error> engine_problem;
  std::optional<Error> kernel_frames_problem;  // why there are none, though they were asked for
  std::optional<Error> brief_work_problem;     // why threads and children were not seen from their start
  std::optional<Error> copies_problem;         // why there are none of those
  Refusals refusals;
  std::uint64_t outliving_children = 0;  // still there when the target exited
  Histogram stops;
  std::uint64_t spared_stops = 0;                         // left out to keep within `max_overhead`
  std::uint64_t refused_stops = 0;                        // another tracer had the thread, or it gained privileges
  std::uint64_t restarted_calls = 0;                      // a stop broke into them, and they were repeated unseen
  std::uint64_t shortened_calls = 0;                      // a stop may have made them return early
  std::vector<ThreadLabel> shortened_threads;             // the first few
  std::map<StopHazard, std::uint64_t> unstopped_threads;  // that ran, and would have been stopped
  bool events_stood_in = false;                           // for some of those
  bool nothing_stood_in = false;
  std::uint64_t ticks_over_quota = 0;  // among the missed ones: no stop was begun late in our CPU quota
  bool rings_were_full = false;        // a thread that may not be stopped got no perf event either
  bool calls_were_hidden = false;      // we may not read where blocked threads wait
  bool may_still_hold = false;         // the tracer is stuck, and only the end of this program lets its threads go

  void append(const SamplingStats& later);
  // Only what the user must be warned of, and no counts.
  void add_problems_of(const SamplingStats& other);
};

}  // namespace sampler::attach
