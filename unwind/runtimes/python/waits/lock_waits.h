#pragma once

#include "unwind/runtimes/python/waits/interpreters.h"
#include "unwind/runtimes/python/waits/live_frames.h"

namespace sampler::unwind::python {

// Tells what the futex on which a thread sleeps belongs to, for one reading.
class LockWaits {
 public:
  LockWaits(Heap& heap, Interpreters& interpreters, LiveFrames& reader)
      : heap_(heap), interpreters_(interpreters), reader_(reader) {}

  // `runners` has the threads on whose stacks some states are known to run.
  std::optional<RuntimeWait> for_gil(std::uint64_t futex, const std::map<std::uint64_t, attach::ThreadId>& runners);

  // `frames` are the thread's innermost.
  std::optional<RuntimeWait> for_object(std::uint64_t futex, bool is_timed, std::span<const LiveFrame> frames);

  // Whether an `RLock` was not of the size that is known.
  bool met_unknown_layout() const { return met_unknown_layout_; }

 private:
  std::uint64_t parked_address(std::uint64_t futex);
  std::uint64_t find_object(std::uint64_t futex, const LiveFrame& frame);
  std::optional<RuntimeWait> for_thread(std::uint64_t end);
  std::optional<RuntimeWait> for_recursive_lock(std::uint64_t lock, std::span<const LiveFrame> frames);

  Heap& heap_;
  Interpreters& interpreters_;
  LiveFrames& reader_;
  std::optional<std::map<std::uint64_t, Interpreters::Thread>> threads_by_end_;
  bool met_unknown_layout_ = false;
};

}  // namespace sampler::unwind::python
