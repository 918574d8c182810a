#pragma once

#include "unwind/runtimes/hotspot/calls.h"
#include "unwind/runtimes/hotspot/holders.h"

namespace sampler::unwind::hotspot {

// Tells what threads wait for. `calls` only tell a kind of wait from a like one, and may be empty. It is good for
// one reading of the heap.
class WaitReader {
 public:
  WaitReader(Heap& heap, const LockLayout& layout, Holders::Search search)
      : heap_(heap), layout_(layout), holders_(heap, layout, search) {}

  Holders& holders() { return holders_; }

  RuntimeThread of_platform(const JavaThread& thread, const Calls& calls);
  std::optional<RuntimeWait> of_unmounted(const Object& thread, Unmounted state, const Calls& calls);

 private:
  std::string describe(const Object& object);
  std::optional<RuntimeWait> to_enter(std::uint64_t monitor, std::optional<attach::ThreadId> thread,
                                      std::optional<TaskId> task);
  std::optional<RuntimeWait> to_be_notified(std::uint64_t monitor, bool is_timed, const Calls& calls);
  RuntimeWait for_synchronizer(const Object& blocker);
  RuntimeWait to_be_unparked(const Object& thread, bool is_timed, const Calls& calls);

  Heap& heap_;
  const LockLayout& layout_;
  Holders holders_;
};

}  // namespace sampler::unwind::hotspot
