#pragma once

#include "unwind/runtimes/python/waits/lock_waits.h"
#include "unwind/runtimes/python/waits/tasks.h"

namespace sampler::unwind::python {

// Joins the threads of one look to their Python frames, and so to what they wait for and the task that they run.
class ThreadWaits {
 public:
  // `code` is where the interpreter's own code is mapped.
  ThreadWaits(Heap& heap, LiveFrames& reader, std::span<const SeenThread> threads, symbols::AddressRange code,
              attach::ThreadId main_thread);

  std::optional<RuntimeWait> wait_of(const SeenThread& thread, LockWaits& locks) const;
  std::optional<TaskId> task_of(const SeenThread& thread, std::span<const Tasks::Running> running,
                                const symbols::JitModule& methods) const;

 private:
  std::vector<LiveFrame> frames_of(attach::ThreadId thread, std::size_t most) const;

  LiveFrames& reader_;
  std::map<std::uint64_t, attach::ThreadId> runners_;  // by the states whose newest call is on their stack
  std::map<attach::ThreadId, std::uint64_t> newest_;   // what leads to each one's innermost frame
};

}  // namespace sampler::unwind::python
