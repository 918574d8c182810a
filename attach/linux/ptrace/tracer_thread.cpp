#include "attach/linux/ptrace/tracer_thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>

#include "attach/linux/ptrace/stopped_thread.h"
#include "attach/stuck_detector.h"

namespace sampler::attach {
namespace {

constexpr std::array suspend_signals = {SIGTSTP, SIGTTIN, SIGTTOU};

const sigset_t& awaited_signals() {
  static const sigset_t signals = [] {
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, SIGCHLD);
    for (const int number : suspend_signals) ::sigaddset(&set, number);
    return set;
  }();
  return signals;
}

// Threads that are started meanwhile inherit the block. Any other thread must block these signals itself.
class AwaitedSignalsBlocked {
 public:
  AwaitedSignalsBlocked() {
    // The kernel sends no SIGCHLD at all while it is ignored, and a parent can pass that on to us.
    std::signal(SIGCHLD, SIG_DFL);
    ::pthread_sigmask(SIG_BLOCK, &awaited_signals(), &before_);
  }
  AwaitedSignalsBlocked(const AwaitedSignalsBlocked&) = delete;
  AwaitedSignalsBlocked& operator=(const AwaitedSignalsBlocked&) = delete;
  ~AwaitedSignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

thread_local bool suspend_asked = false;

// A stopped thread waits for this one, so it should get a core at once. Each request may be refused.
// It takes no lower nice value: in a cgroup or autogroup, that weight would come out of the target's share.
void ask_for_prompt_wakeups() {
  ::prctl(PR_SET_TIMERSLACK, 1);
  // Since Linux 6.12 anyone may ask for short timeslices, with which a waking thread preempts others.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_ns, deadline, period;
  } attributes = {sizeof attributes, SCHED_OTHER, 0, ::getpriority(PRIO_PROCESS, 0), 0, 100'000, 0, 0};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// It may write to a pipe or terminal of the target.
void block_signals_of_writes() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGPIPE);
  ::sigaddset(&signals, SIGTTOU);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

// `exec` waits for the process's other threads to be collected, while it holds a lock that PTRACE_SEIZE needs.
// If one of them was seized and the tracer now waits for that lock, only another thread of ours can free both.
void collect_dead_tracees(LinuxProcess* target) {
  const ThreadId seizing = thread_being_seized();
  if (seizing == 0) return;
  for (const ThreadId thread : list_ids(AT_FDCWD, "/proc/" + std::to_string(seizing) + "/task")) {
    siginfo_t info = {};
    constexpr int exits = WEXITED | WNOHANG | __WALL;
    // A tracee's stop is reported even if only exits are asked for. Taking it would leave the thread held.
    ::waitid(P_PID, static_cast<id_t>(thread), &info, exits | WNOWAIT);
    if (info.si_pid == 0 || !is_exit(info)) continue;
    if (target != nullptr && thread == target->id()) target->reaped_status = shell_status(info);
    ::waitid(P_PID, static_cast<id_t>(thread), &info, exits);
  }
}

}  // namespace

TracerEnd run_on_tracer_thread(LinuxProcess* target, const std::function<void()>& job,
                               const std::function<bool()>& is_overdue) {
  bool suspend = false;
  {
    const AwaitedSignalsBlocked blocked;
    StuckDetector detector;
    pid_t tracer_id = 0;
    std::packaged_task<void()> task([&] {
      tracer_id = ::gettid();
      detector.watch_this_thread();
      ask_for_prompt_wakeups();
      block_signals_of_writes();
      job();
      suspend = suspend_asked;
    });
    std::future<void> done = task.get_future();
    std::thread tracer(std::move(task));
    while (done.wait_for(StuckDetector::interval) != std::future_status::ready) {
      collect_dead_tracees(target);
      if (detector.stuck_for() < StuckDetector::patience || !(may_hold_threads() || is_overdue())) continue;
      detector.abandon();
      tracer.detach();
      return TracerEnd::stuck;
    }
    tracer.join();
    // A join returns a little before the kernel has released the thread's tracees.
    while (::tgkill(::getpid(), tracer_id, 0) == 0) std::this_thread::yield();
    done.get();
  }
  if (suspend) std::raise(SIGTSTP);
  return suspend ? TracerEnd::suspended : TracerEnd::done;
}

Wakening wait_for_stop(Time deadline) {
  const Duration left = std::max(deadline - Clock::now(), Duration());
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(left);
  const timespec timeout = {seconds.count(), (left - seconds).count()};
  const int signal_number = ::sigtimedwait(&awaited_signals(), nullptr, &timeout);
  if (signal_number < 0 || signal_number == SIGCHLD) return Wakening::time_or_stop;
  suspend_asked = true;
  return Wakening::suspend_asked;
}

}  // namespace sampler::attach
