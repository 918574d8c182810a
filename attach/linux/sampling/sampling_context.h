#pragma once

#include <cstdint>
#include <random>
#include <set>
#include <unordered_map>

#include "attach/engine.h"
#include "attach/linux/kernel/procfs.h"
#include "attach/linux/perf/perf_event.h"
#include "attach/linux/ptrace/stack_copier.h"
#include "attach/linux/sampling/cpu_quota.h"

namespace sampler::attach {

class SampledThread;

// How running threads are sampled. With `stops`, events still take over a thread that must not be stopped.
enum class CaptureMethod : std::uint8_t { stops, events, either };

struct Tick {
  Time time;
  Time previous;
  std::uint64_t number = 0;
  bool after_gap = false;  // sampling stood still for so long that the time since must not go to one stack
};

// What all sampled threads of one recording share. The tracer thread owns it.
struct SamplingContext {
  const SamplingOptions& options;
  BatchSink& sink;
  CaptureMethod method;
  const EventAccess& events;
  SamplingStats stats;
  StackCopier copier;
  Tick tick;
  std::unordered_map<ThreadId, SampledThread*> awaited;  // asked to stop, and not yet seen stopped
  Time none_stopped_at;                                  // the last time that none of them had stopped
  ServeStops serve_stops;                                // serves those that have
  Time every_tick_until;
  std::optional<CpuQuota> quota;
  bool waits_for_quota = false;
  std::uint64_t quota_checked_at = 0;  // a tick's number
  Time rings_scarce_until;
  std::size_t threads = 0;
  std::size_t event_room = 0;        // the bytes of all rings
  std::multiset<std::size_t> rings;  // the bytes of each
  std::minstd_rand random{std::random_device()()};

  void needs_every_tick() { every_tick_until = tick.time + std::chrono::milliseconds(250); }

  bool quota_allows_stop() {
    if (quota && std::exchange(quota_checked_at, tick.number) != tick.number)
      waits_for_quota = !quota->has_room(tick.time);
    return !waits_for_quota;
  }
};

}  // namespace sampler::attach
