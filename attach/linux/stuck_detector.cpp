#include "attach/stuck_detector.h"

#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <initializer_list>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {
namespace {

int abandon_signal() { return SIGRTMAX - 1; }

void end_this_thread(int /*signal_number*/) { ::syscall(SYS_exit, 0); }

// Not a wait for our own threads or timers, nor the writing of a profile.
bool may_wait_for_target(long call) {
  const std::initializer_list<long> calls = {SYS_read,
                                             SYS_pread64,
                                             SYS_openat,
                                             SYS_openat2,
                                             SYS_close,
                                             SYS_statx,
                                             SYS_fstat,
                                             SYS_newfstatat,
                                             SYS_mmap,
                                             SYS_ptrace,
                                             SYS_process_vm_readv,
                                             SYS_perf_event_open,
                                             SYS_readlinkat,
                                             SYS_getdents64,
                                             SYS_wait4,
                                             SYS_connect,
                                             SYS_pidfd_getfd,
                                             SYS_pwritev2,
                                             SYS_ioctl};
  return call < 0 || std::ranges::count(calls, call) > 0;
}

}  // namespace

void StuckDetector::watch_this_thread() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, abandon_signal());
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  thread_ = ::gettid();
}

std::chrono::milliseconds StuckDetector::stuck_for() {
  const auto own_file = [&](const char* name) {
    return read_text("/proc/self/task/" + std::to_string(thread_) + "/" + name);
  };
  const auto is_waiting = [&] {
    if (const auto call = parse_syscall(own_file("syscall"))) return may_wait_for_target(call->number);
    // A program with file capabilities may not read that file.
    return parse_stat(own_file("stat")).value_or(TaskStat()).state == ThreadState::disk_wait;
  };
  const std::uint64_t timeslices = parse_schedstat(own_file("schedstat")).value_or(SchedStat()).timeslices;
  intervals_ = std::exchange(timeslices_, timeslices) == timeslices && is_waiting() ? intervals_ + 1 : 0;
  return intervals_ * interval;
}

void StuckDetector::abandon() const {
  std::signal(abandon_signal(), end_this_thread);
  ::tgkill(::getpid(), thread_, abandon_signal());
}

}  // namespace sampler::attach
