#pragma once

#include "attach/target/thread.h"
#include "attach/windows/process/windows_process.h"

namespace sampler::attach {

// One thread of the target.
class ThreadReader {
 public:
  struct Capture {
    Snapshot snapshot;
    Duration held{};
    bool was_suspended_already = false;
  };

  // Null if it has exited, or may not be suspended.
  static std::unique_ptr<ThreadReader> open(const WindowsProcess& process, ThreadId id);
  ThreadReader(const WindowsProcess& process, ThreadId id, Handle handle)
      : process_(process), id_(id), handle_(std::move(handle)) {}

  ThreadLabel label() const;
  bool has_exited() const { return ::WaitForSingleObject(handle_.get(), 0) != WAIT_TIMEOUT; }

  // It moves in steps of the system's tick, about 16 ms.
  Duration cpu_time() const;
  // It moves whenever the thread runs. None under Wine.
  std::optional<std::uint64_t> cycles() const;

  // Suspends the thread for as long as it takes to copy its registers and its stack.
  std::optional<Capture> capture(const Feedback::ForThread& feedback);

 private:
  const WindowsProcess& process_;
  ThreadId id_;
  Handle handle_;
  // The memory that held its stack last time.
  std::uint64_t stack_start_ = 0;
  std::uint64_t stack_end_ = 0;
};

}  // namespace sampler::attach
