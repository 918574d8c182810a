#include "attach/linux/ptrace/stop_judgement.h"

#include <algorithm>

#include "attach/linux/syscalls/system_calls.h"

namespace sampler::attach {

bool was_on_cpu(const StopHistory& history, const StoppedCapture& capture) {
  constexpr Duration slack = std::chrono::microseconds(20);
  if (capture.times.timeslices == history.request.times.timeslices) return true;

  // It needed a core in order to stop. That is still fair if it was the sampler that took its core.
  if (capture.times.queued - history.request.times.queued > history.seen - history.tick + slack) return false;
  if (capture.was_waiting) return false;
  if (!call_traits(capture.call).has(CallTraits::waits)) return true;

  // Timers that are close together fire together, so a sleep often ends at the very tick. Only a thread that has
  // not slept since its last stop is sure to be working in such a call.
  const SchedStat& before = history.previous.times;
  const Duration runnable = capture.times.ran - before.ran + capture.times.queued - before.queued;
  return history.seen - history.previous.time - runnable < 2 * slack;
}

Duration time_held(const StopHistory& history, const StoppedCapture& capture) {
  const Duration queued = capture.times.queued - history.request.times.queued;
  const Duration ran_after_request =
      (capture.times.ran - history.previous.times.ran) - (history.request.time - history.previous.time);
  const Time earliest = history.request.time + queued + std::max(ran_after_request, Duration());
  return capture.released - std::min(std::max(earliest, history.not_stopped_at), history.seen);
}

}  // namespace sampler::attach
