#pragma once

#include <cstdint>
#include <random>
#include <set>

#include "attach/engine.h"
#include "attach/linux/perf/perf_event.h"
#include "attach/linux/sampling/cpu_quota.h"
#include "attach/linux/sampling/pending_stops.h"

namespace sampler::attach {

// How running threads are sampled. With `stops`, events still take over a thread that must not be stopped.
enum class CaptureMethod : std::uint8_t { stops, events, either };

struct Tick {
  Time time;
  Time previous;
  std::uint64_t number = 0;
  bool after_gap = false;  // sampling stood still for so long that the time since must not go to one stack
};

// The ring buffers of all perf events. Their memory is locked.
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
  PendingStops stops;
  QuotaGuard quota;
  RingBuffers rings;
  StackCopier copier;
  SamplingStats stats;
  Tick tick;
  Time every_tick_until;
  std::size_t threads = 0;
  std::minstd_rand random{std::random_device()()};

  void needs_every_tick() { every_tick_until = tick.time + std::chrono::milliseconds(250); }
};

}  // namespace sampler::attach
