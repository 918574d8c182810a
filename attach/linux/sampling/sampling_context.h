#pragma once

#include <cstdint>
#include <random>
#include <set>

#include "attach/engine.h"
#include "attach/linux/bpf/kernel_copier.h"
#include "attach/linux/perf/shared_events.h"
#include "attach/linux/sampling/cpu_quota.h"
#include "attach/linux/sampling/pending_stops.h"
#include "attach/linux/sampling/throttle_watch.h"

namespace sampler::attach {

// How running threads are sampled. With `stops`, events still take over a thread that must not be stopped.
enum class CaptureMethod : std::uint8_t { stops, events, either };

struct Tick {
  Time time;
  Time previous;
  std::uint64_t number = 0;
  bool after_gap = false;  // sampling stood still for so long that the time since must not go to one stack
};

// The ring buffers of the perf events that have one thread each. Their memory is locked.
struct RingBuffers {
  std::multiset<std::size_t> sizes;
  std::size_t total_size = 0;
  Time scarce_until;  // a thread that needs one has got none, so idle threads give theirs up
};

// What all sampled threads of one recording share. The tracer thread owns it.
struct SamplingContext {
  const SamplingOptions& options;
  BatchSink& sink;
  CaptureMethod method;
  const EventAccess& events;
  SharedEvents* shared_events;  // may be null
  PendingStops stops;
  QuotaGuard quota;
  ThrottleWatch throttling;
  RingBuffers rings;
  StackCopier copier;
  std::optional<KernelCopier> kernel_copier;  // once an interpreter or a deep stack has been met
  std::optional<Error> copies_problem;        // why there is none, or none for some process
  bool has_tried_copier = false;
  SamplingStats stats;
  Tick tick;
  Time every_tick_until;
  Time last_news;  // of a new thread or new code
  Time last_loss;  // of a record of the shared events
  std::size_t threads = 0;
  std::size_t processes = 0;
  std::minstd_rand random{std::random_device()()};

  EventPeriods event_periods() const { return {options.period, options.max_overhead}; }
  bool has_wide_events() const { return shared_events != nullptr && shared_events->is_wide(); }

  // In wall mode events miss a thread that works for less than a period at a time.
  bool prefers_events() const {
    const bool suits_mode = options.mode == Mode::cpu || options.selector.all;
    return events.allows_any() &&
           (method == CaptureMethod::events || (method == CaptureMethod::either && suits_mode));
  }

  void needs_every_tick() { every_tick_until = tick.time + std::chrono::milliseconds(250); }
};

// Where the kernel's frames are wanted and a snapshot in the kernel has none, one frame stands for them all.
inline void mark_kernel(Snapshot& snapshot, const SamplingOptions& options) {
  if (options.kernel_frames && snapshot.kernel_frames.empty()) snapshot.kernel_frames = {KernelSymbols::unknown};
}

}  // namespace sampler::attach
