#include "attach/linux/syscalls/system_calls.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <initializer_list>

#include "attach/linux/kernel/cpu.h"

namespace sampler::attach {
namespace {

// Newer than some supported kernel headers; the same on every architecture.
constexpr long epoll_pwait2_number = 441;
constexpr long futex_waitv_number = 449;

constexpr auto table = [] {
  constexpr unsigned waits = CallTraits::waits;
  constexpr unsigned repeatable = CallTraits::repeatable;
  constexpr unsigned resumes = CallTraits::resumes;
  constexpr unsigned takes_fd = CallTraits::takes_fd;
  std::array<CallTraits, 512> calls{};
  for (CallTraits& call : calls) call.name = unlisted_call;

  calls[SYS_nanosleep] = {"nanosleep", waits | resumes};
  calls[SYS_clock_nanosleep] = {"clock_nanosleep", waits | resumes};
  calls[SYS_restart_syscall] = {"restart_syscall", waits | resumes};
  calls[SYS_rt_sigsuspend] = {"sigsuspend", waits | resumes};
  calls[SYS_wait4] = {"wait4", waits | resumes};
  calls[SYS_waitid] = {"waitid", waits | resumes};
  calls[SYS_futex] = {"futex", waits | resumes};
  calls[futex_waitv_number] = {"futex_waitv", waits | resumes};
  calls[SYS_ppoll] = {"ppoll", waits | resumes};
  calls[SYS_pselect6] = {"pselect", waits | resumes};
  calls[SYS_msgrcv] = {"msgrcv", resumes};
  calls[SYS_msgsnd] = {"msgsnd", resumes};
  calls[SYS_mq_timedreceive] = {"mq_timedreceive", resumes | takes_fd};
  calls[SYS_mq_timedsend] = {"mq_timedsend", resumes | takes_fd};
  calls[SYS_flock] = {"flock", resumes | takes_fd};
  calls[SYS_fcntl] = {"fcntl", resumes | takes_fd};

  calls[SYS_rt_sigtimedwait] = {"sigtimedwait", waits | repeatable};
  calls[SYS_epoll_pwait] = {"epoll_pwait", waits | repeatable | takes_fd};
  calls[epoll_pwait2_number] = {"epoll_pwait2", waits | repeatable | takes_fd};
  calls[SYS_semop] = {"semop", repeatable};
  calls[SYS_semtimedop] = {"semtimedop", waits | repeatable};
  calls[SYS_io_getevents] = {"io_getevents", repeatable};
  calls[SYS_io_pgetevents] = {"io_pgetevents", repeatable};
  calls[SYS_io_uring_enter] = {"io_uring_enter", repeatable | takes_fd};
  calls[SYS_accept] = {"accept", repeatable | takes_fd};
  calls[SYS_accept4] = {"accept4", repeatable | takes_fd};
  calls[SYS_connect] = {"connect", repeatable | takes_fd};
  calls[SYS_read] = {"read", repeatable | takes_fd};
  calls[SYS_readv] = {"readv", repeatable | takes_fd};
  calls[SYS_pread64] = {"pread", repeatable | takes_fd};
  calls[SYS_preadv] = {"preadv", repeatable | takes_fd};
  calls[SYS_preadv2] = {"preadv2", repeatable | takes_fd};
  calls[SYS_recvfrom] = {"recvfrom", repeatable | takes_fd};
  calls[SYS_recvmsg] = {"recvmsg", repeatable | takes_fd};
  calls[SYS_recvmmsg] = {"recvmmsg", repeatable | takes_fd};
  calls[SYS_write] = {"write", repeatable | takes_fd};
  calls[SYS_writev] = {"writev", repeatable | takes_fd};
  calls[SYS_pwrite64] = {"pwrite", repeatable | takes_fd};
  calls[SYS_pwritev] = {"pwritev", repeatable | takes_fd};
  calls[SYS_pwritev2] = {"pwritev2", repeatable | takes_fd};
  calls[SYS_sendto] = {"sendto", repeatable | takes_fd};
  calls[SYS_sendmsg] = {"sendmsg", repeatable | takes_fd};
  calls[SYS_sendmmsg] = {"sendmmsg", repeatable | takes_fd};
  calls[SYS_sendfile] = {"sendfile", repeatable | takes_fd};
  calls[SYS_splice] = {"splice", repeatable | takes_fd};
  calls[SYS_copy_file_range] = {"copy_file_range", repeatable | takes_fd};
  calls[SYS_tee] = {"tee", repeatable | takes_fd};
  calls[SYS_vmsplice] = {"vmsplice", repeatable | takes_fd};
  calls[SYS_getrandom] = {"getrandom", repeatable};
  calls[SYS_openat] = {"openat", repeatable};
  calls[SYS_fallocate] = {"fallocate", repeatable | takes_fd};
  calls[SYS_fsync] = {"fsync", repeatable | takes_fd};
  calls[SYS_fdatasync] = {"fdatasync", repeatable | takes_fd};

  calls[SYS_close] = {"close", takes_fd};
  calls[SYS_ioctl] = {"ioctl", takes_fd};
  calls[SYS_getdents64] = {"getdents", takes_fd};
  calls[SYS_ftruncate] = {"ftruncate", takes_fd};
  calls[SYS_sync_file_range] = {"sync_file_range", takes_fd};
  calls[SYS_newfstatat] = {"fstatat"};
  calls[SYS_statx] = {"statx"};
  calls[SYS_sync] = {"sync"};
  calls[SYS_msync] = {"msync"};
  calls[SYS_mmap] = {"mmap"};
  calls[SYS_munmap] = {"munmap"};
  calls[SYS_madvise] = {"madvise"};
  calls[SYS_unlinkat] = {"unlinkat"};
  calls[SYS_clone] = {"clone"};
  calls[SYS_clone3] = {"clone3"};
  calls[SYS_execve] = {"execve"};

// Newer CPUs have only the later forms of these.
#ifdef SYS_open
  calls[SYS_pause] = {"pause", waits | resumes};
  calls[SYS_poll] = {"poll", waits | resumes};
  calls[SYS_select] = {"select", waits | resumes};
  calls[SYS_epoll_wait] = {"epoll_wait", waits | repeatable | takes_fd};
  calls[SYS_open] = {"open", repeatable};
  calls[SYS_rename] = {"rename"};
  calls[SYS_unlink] = {"unlink"};
  calls[SYS_vfork] = {"vfork"};
#endif
  return calls;
}();

}  // namespace

const CallTraits& call_traits(long number) {
  static constexpr CallTraits no_call;
  if (number < 0) return no_call;
  return static_cast<std::size_t>(number) < table.size() ? table[static_cast<std::size_t>(number)] : table.back();
}

bool survives_stop(ThreadState state, const BlockedCall& call) {
  if (state != ThreadState::sleeping) return state == ThreadState::stopped;
  if (!can_repeat_calls() && !call_traits(call.number).has(CallTraits::resumes)) return false;
  switch (call.number) {
    // A repeat starts the timeout of these afresh, so they are safe only without one.
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: return static_cast<int>(call.arguments[3]) < 0;
    case epoll_pwait2_number:
    case SYS_semtimedop: return call.arguments[3] == 0;
    case SYS_rt_sigtimedwait: return call.arguments[2] == 0;
    case SYS_semop: return true;
    // A waiter that was already moved to the lock's queue would return EAGAIN.
    case SYS_futex: return (static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK) != FUTEX_WAIT_REQUEUE_PI;
    default: return call_traits(call.number).has(CallTraits::resumes);
  }
}

bool resumes_through_restart_call(const BlockedCall& call) {
  const int operation = static_cast<int>(call.arguments[1]);
  switch (call.number) {
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_nanosleep: return true;
    case SYS_clock_nanosleep: return (operation & TIMER_ABSTIME) == 0;
    case SYS_futex:
      return call.arguments[3] != 0 &&
             ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT || (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET);
    default: return false;
  }
}

bool sleeps_in_resumable_wait(const LinuxProcess& process, ThreadId thread) {
  const std::string place = read_text(process.task_folder(), std::to_string(thread) + "/wchan");
  // The compiler adds suffixes such as ".constprop.0".
  const std::string_view function = std::string_view(place).substr(0, place.find('.'));
  // A sleep that was restarted leaves no frame of its own, so the last two are its callers.
  const std::initializer_list<std::string_view> resumable = {"hrtimer_nanosleep",
                                                             "do_nanosleep",
                                                             "hrtimer_nanosleep_restart",
                                                             "futex_wait_queue",
                                                             "futex_wait_queue_me",
                                                             "futex_do_wait",
                                                             "__futex_wait",
                                                             "poll_schedule_timeout",
                                                             "do_poll",
                                                             "do_sys_poll",
                                                             "do_select",
                                                             "do_wait",
                                                             "sigsuspend",
                                                             "pipe_read",
                                                             "anon_pipe_read",
                                                             "do_syscall_64",
                                                             "x64_sys_call"};
  return std::ranges::count(resumable, function) > 0;
}

}  // namespace sampler::attach
