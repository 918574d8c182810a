#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// The /proc files of one thread. Each result is empty once the thread is gone. Reading allocates nothing.
// Descriptors are kept open, which makes a read three times cheaper, for as many threads as the limit allows.
class ThreadFiles {
 public:
  ThreadFiles(const LinuxProcess& process, ThreadId thread) : folder_(process.task_folder()), thread_(thread) {}
  ThreadFiles(const ThreadFiles&) = delete;
  ThreadFiles& operator=(const ThreadFiles&) = delete;
  ~ThreadFiles() { close(); }

  // The name in the result holds until the next read from any thread's files.
  std::optional<TaskStat> stat() { return parse_stat(read(stat_, "stat")); }
  std::optional<SchedStat> schedstat() { return parse_schedstat(read(schedstat_, "schedstat")); }
  std::optional<BlockedCall> blocked_call() { return parse_syscall(read(syscall_, "syscall")); }
  // That file is for the thread's own user, or one with CAP_DAC_READ_SEARCH.
  bool hides_calls() const;

  ThreadId inner_id(const LinuxProcess& process) {
    if (inner_id_ == 0) inner_id_ = process.inner_id(thread_);
    return inner_id_;
  }

  // Leaves the descriptors to busier threads.
  void close();

 private:
  std::string_view read(UniqueFd& kept, const char* file) const;

  int folder_;
  ThreadId thread_;
  ThreadId inner_id_ = 0;
  UniqueFd stat_;
  UniqueFd schedstat_;
  UniqueFd syscall_;
};

}  // namespace sampler::attach
