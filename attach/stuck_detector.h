#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "attach/base/error.h"

namespace sampler::attach {

// Notices that a thread of ours is stuck in the kernel. A target can cause that: it may keep its memory map locked,
// or have its files on a file system that does not answer. Such a wait takes no deadline, and no signal ends it.
class StuckDetector {
 public:
  static constexpr std::chrono::milliseconds interval{100};
  static constexpr std::chrono::seconds patience{2};

  // On the thread that is to be watched.
  void watch_this_thread();

  // Call it once in each `interval`. For how long the thread has been in one read, open or page fault.
  std::chrono::milliseconds stuck_for();

  // If the thread ever comes back, it ends before it runs any more code. The kernel may still write to its buffers,
  // so nothing that it uses may be freed.
  void abandon() const;

 private:
  std::atomic<int> thread_ = 0;
  std::uint64_t timeslices_ = 0;
  int intervals_ = 0;  // counted, since this whole program may have been suspended
};

// `process` is empty if it may be any of several.
inline Error stuck_error(const std::string& process) {
  return {"the memory or a file of " + (process.empty() ? "a process" : "process " + process) +
              " could not be read in time",
          "look for a FUSE or network file system that does not answer"};
}

}  // namespace sampler::attach
