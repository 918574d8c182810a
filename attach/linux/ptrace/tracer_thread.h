#pragma once

#include <functional>

#include "attach/base/clock.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

enum class TracerEnd : std::uint8_t { done, suspended, stuck };

// Runs `job`, which makes the ptrace calls, on a thread of its own, and returns when that has ended. The end of a
// tracing thread is the only way to let go of a tracee that never stopped, such as one that waits in `vfork`.
// `target` may be null. It gets its exit status if it is a child of ours and must be collected here.
//
// Ctrl-Z must not suspend this program while it holds a thread. So `job` learns of it from `wait_for_stop`, and
// returns; this function then suspends the program, and returns once it has been continued.
//
// A job that is stuck in the kernel is abandoned, if it holds a thread or `is_overdue`. What it uses must then
// never be freed.
TracerEnd run_on_tracer_thread(LinuxProcess* target, const std::function<void()>& job,
                               const std::function<bool()>& is_overdue);

enum class Wakening : std::uint8_t { time_or_stop, suspend_asked };

// Sleeps on the tracer thread until a seized thread may have stopped, or at the latest until `deadline`.
Wakening wait_for_stop(Time deadline);

}  // namespace sampler::attach
