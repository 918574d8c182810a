#pragma once

#include "attach/base/clock.h"
#include "attach/linux/ptrace/capture.h"

// What the scheduler's counters say about a stop. Pure functions.
namespace sampler::attach {

// A thread's counters, and when they were read.
struct TimesAt {
  SchedStat times;
  Time time;
};

struct StopHistory {
  TimesAt previous;     // at its last stop, where the counters are exact
  TimesAt request;      // just before it was asked to stop
  Time tick;            // when the sampler woke
  Time not_stopped_at;  // it had not stopped by then
  Time seen;            // when the stop was noticed
};

// Whether the stack is a fair sample of CPU time. The state `R` also covers a thread that was woken and waits for a
// core; such a thread stops in the call that it slept in, which would be charged with its work.
bool was_on_cpu(const StopHistory& history, const StoppedCapture& capture);

// For how long the stop kept the thread from running. Time that it was queued for a core, or went on working in a
// long system call, before it stopped is not the stop's doing.
Duration time_held(const StopHistory& history, const StoppedCapture& capture);

}  // namespace sampler::attach
