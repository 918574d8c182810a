#pragma once

#include "output/profile/profile.h"

// What the names of well-known functions tell of a wait inside them.
namespace sampler::output {

enum class WaitKind : std::uint8_t {
  none,        // the thread is not blocked, or the function tells nothing
  event_loop,  // for any of many descriptors, or for a new connection
  work,        // from a queue, a terminal or a signal
  timer,
  child,      // the end of a thread or of a process
  condition,  // or an event or a semaphore, which may stand for anything
  result,     // of a task or a future
  lock,
  gil,
  disk,
  peer,
  unknown,
};

// What is running in a function's callees.
enum class Job : std::uint8_t { none, of_pool, of_event_loop };

struct WaitHint {
  WaitKind kind = WaitKind::none;
  Job job = Job::none;
  bool is_pool_worker = false;       // its whole loop, with or without a job
  bool serves_managed_code = false;  // for folded stacks, which do not tell whose a frame is
};

WaitHint hint_in(const Function& function);

}  // namespace sampler::output
