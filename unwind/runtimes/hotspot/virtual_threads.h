#pragma once

#include "unwind/runtimes/hotspot/java_threads.h"

namespace sampler::unwind::hotspot {

struct VirtualThread {
  std::uint64_t address = 0;
  std::uint64_t id = 0;
};

// Whether the program has ever made one.
bool has_virtual_threads(Heap& heap);

// Those that have started and not ended, by address. As `jcmd` does, it finds them in the JDK's thread containers,
// so -Djdk.trackAllThreads=false hides those that no executor started. `share` is of the bins of the containers'
// hash tables, which a thread keeps when it is moved.
std::vector<VirtualThread> list_virtual_threads(Heap& heap, std::span<const JavaThread> platform_threads,
                                                Share share = {});

// What a virtual thread that is on no carrier waits for.
enum class Unmounted : std::uint8_t { runnable, parked, timed_parked, blocked, waiting, timed_waiting };

// Tells that from `VirtualThread.state`, by the constants of that class.
class VirtualStates {
 public:
  explicit VirtualStates(Heap& heap);

  // None if it is on a carrier, or has ended.
  std::optional<Unmounted> of(const Object& thread) const;
  bool has_ended(const Object& thread) const { return heap_.value<std::uint32_t>(thread, "state") == ended_; }

 private:
  const Heap& heap_;
  std::map<std::uint32_t, Unmounted> states_;
  std::optional<std::uint32_t> ended_;
};

}  // namespace sampler::unwind::hotspot
