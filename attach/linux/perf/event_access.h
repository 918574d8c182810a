#pragma once

#include <linux/perf_event.h>

#include <optional>

#include "attach/base/clock.h"
#include "attach/base/error.h"
#include "attach/linux/kernel/kernel_symbols.h"
#include "attach/linux/kernel/unique_fd.h"

namespace sampler::attach {

// What the kernel lets this program do with perf events.
class EventAccess {
 public:
  // Asks the kernel. An object that was only default-constructed allows nothing.
  static EventAccess probe();

  bool allows_any() const { return static_cast<bool>(first_event_); }
  // Else a thread is not sampled while it is in the kernel.
  bool sees_kernel() const { return sees_kernel_; }
  // Why it allows none, or none in the kernel, and what would.
  Error refusal() const;

  // From now on samples have the kernel's frames, unless this returns why they cannot.
  std::optional<Error> add_kernel_frames();
  // Null without those.
  const KernelSymbols* kernel_symbols() const { return kernel_symbols_; }

  // For an event that copies a thread's registers, the top of its stack and its chain of frame pointers each time
  // it has run for a period. `SampleRecord` reads what it writes.
  perf_event_attr sampling_attributes(Duration period) const;

 private:
  UniqueFd first_event_;  // kept open: the first event of a system takes milliseconds to set up
  bool sees_kernel_ = false;
  int error_number_ = 0;
  const KernelSymbols* kernel_symbols_ = nullptr;
};

// For an event that counts nothing, and may own a ring buffer.
perf_event_attr idle_attributes();

// `target` is a thread, 0 for this one, -1 for all, or with PERF_FLAG_PID_CGROUP a cgroup's folder. `cpu` may be
// -1.
UniqueFd open_event(perf_event_attr attributes, int target, int cpu, unsigned long flags = 0);

void set_event_period(int event, Duration period);

// Has a BPF program run before each of its samples, and before those of the copies that are inherited from now on.
void set_event_program(int event, int program);

}  // namespace sampler::attach
