#include "attach/linux/perf/event_access.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <system_error>

#include "attach/linux/kernel/cpu.h"

namespace sampler::attach {

perf_event_attr idle_attributes() {
  perf_event_attr event = {};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_DUMMY;
  event.exclude_kernel = 1;
  event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  // Nobody waits on the ring, and each wake-up would interrupt the target once more.
  event.watermark = 1;
  event.wakeup_watermark = INT32_MAX;
  return event;
}

perf_event_attr EventAccess::sampling_attributes(Duration period) const {
  perf_event_attr event = idle_attributes();
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = static_cast<std::uint64_t>(period.count());
  event.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                      PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.exclude_kernel = sees_kernel_ ? 0 : 1;
  event.exclude_callchain_kernel = kernel_symbols_ != nullptr ? 0 : 1;
  event.sample_regs_user = event_registers().mask;
  event.sample_stack_user = max_event_stack_bytes;
  return event;
}

UniqueFd open_event(perf_event_attr attributes, int target, int cpu, unsigned long flags) {
  return UniqueFd(
      static_cast<int>(::syscall(SYS_perf_event_open, &attributes, target, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC)));
}

void set_event_period(int event, Duration period) {
  auto nanoseconds = static_cast<std::uint64_t>(period.count());
  ::ioctl(event, PERF_EVENT_IOC_PERIOD, &nanoseconds);
}

void set_event_program(int event, int program) { ::ioctl(event, PERF_EVENT_IOC_SET_BPF, program); }

EventAccess EventAccess::probe() {
  EventAccess access;
  for (const bool with_kernel : {true, false}) {
    access.sees_kernel_ = with_kernel;
    perf_event_attr attributes = access.sampling_attributes(std::chrono::seconds(1));
    attributes.disabled = 1;
    UniqueFd event = open_event(attributes, 0, -1);
    if (!event) access.error_number_ = errno;
    if (!event) continue;
    access.first_event_ = std::move(event);
    break;
  }
  return access;
}

Error EventAccess::refusal() const {
  const std::string cause =
      allows_any() ? "perf events may not sample the kernel here"
                   : "perf events are not allowed here: " + std::generic_category().message(error_number_);
  if (error_number_ == EPERM) return {cause, "in a container, start it with `docker run --cap-add PERFMON`"};
  if (error_number_ != EACCES) return {cause, "use a kernel that has them"};
  return {cause, "run `sudo sampler ...`, or `sudo sysctl kernel.perf_event_paranoid=1`"};
}

std::optional<Error> EventAccess::add_kernel_frames() {
  if (!sees_kernel_) return refusal();
  kernel_symbols_ = KernelSymbols::of_this_machine();
  if (kernel_symbols_ != nullptr) return std::nullopt;
  return Error("/proc/kallsyms hides the addresses of the kernel's functions",
               "run `sudo sampler ...` with kernel.kptr_restrict at 0 or 1; a container needs --cap-add SYSLOG");
}

}  // namespace sampler::attach
