#pragma once

#include <optional>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {

// Follows one thread's time in the kernel. A stop does not show whether it came there, so this decides which stops
// count as the kernel's, in such a way that they add up to the kernel's own count.
class KernelTime {
 public:
  // All the time of a thread that `is_new` was used during the recording.
  explicit KernelTime(bool is_new) : counted_(is_new ? std::optional(Duration()) : std::nullopt) {}

  void note(const TaskStat& stat, Time now);

  // Whether it has lately spent so much time there that events for user code alone would miss it.
  bool is_large() const;

  // Whether a stop of this weight is the kernel's. `is_likely` if it came in a system call or a page fault.
  bool takes(Duration weight, bool is_likely);
  // The most that stops in system calls may weigh, before they are more than that count.
  Duration room() const;
  // The kernel's part of some time that has no stack.
  Duration take_part(Duration weight);
  // Events have told where its time went.
  void settle() { owed_ = {}; }

 private:
  std::optional<Duration> counted_;
  Duration owed_{};
  double recent_s_ = 0;  // over about the last second
  Time last_noted_;
};

}  // namespace sampler::attach
