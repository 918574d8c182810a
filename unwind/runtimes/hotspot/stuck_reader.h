#pragma once

#include "unwind/runtimes/hotspot/first_addresses.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/hotspot/wait_reader.h"

namespace sampler::unwind::hotspot {

// Reads what `dump` asks for, between the collector's pauses.
class StuckReader {
 public:
  // What is lacking is so because the collector left no time for it.
  enum class Outcome : std::uint8_t { read, unknown_layout, lacks_locks, lacks_holders, lacks_tasks };

  StuckReader(const RuntimeContext& context, Stepper& stepper, Heap& heap, const LockLayout& layout,
              attach::Duration patience = std::chrono::seconds(1))
      : context_(context), stepper_(stepper), heap_(heap), layout_(layout), patience_(patience) {}

  Outcome read_waits(std::span<const SeenThread> seen, RuntimeThreads& threads);
  Outcome read_tasks(std::vector<Task>& tasks);

 private:
  const RuntimeContext& context_;
  Stepper& stepper_;
  Heap& heap_;
  const LockLayout& layout_;
  attach::Duration patience_;
  FirstAddresses of_threads_;
  FirstAddresses of_tasks_;
};

}  // namespace sampler::unwind::hotspot
