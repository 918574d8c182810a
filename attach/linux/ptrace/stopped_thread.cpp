#include "attach/linux/ptrace/stopped_thread.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <atomic>

namespace sampler::attach {

namespace {

std::atomic<ThreadId> being_seized = 0;
std::atomic<bool> has_tracees = false;

}  // namespace

ThreadId thread_being_seized() { return being_seized; }

bool may_hold_threads() { return has_tracees; }

bool interrupt(ThreadId thread) { return ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0; }

bool request_stop(ThreadId thread, ProcessId process) {
  being_seized = thread;
  const bool seized = ::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0;
  being_seized = 0;
  if (seized) has_tracees = true;
  // It may be ours already, having been seized under another id before it called `exec`.
  if (!seized) return interrupt(thread);
  // A thread that was in `exec` has taken over the id of its main thread. One that is exiting reports that instead.
  if (!interrupt(thread)) interrupt(process);
  return true;
}

bool is_exit(const siginfo_t& event) { return event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED; }

int shell_status(const siginfo_t& exit) {
  return exit.si_code == CLD_EXITED ? exit.si_status : 128 + exit.si_status;
}

std::optional<ThreadEvent> poll_event() {
  constexpr int own_tracees = __WALL | __WNOTHREAD | WNOHANG;
  siginfo_t info = {};
  if (::waitid(P_ALL, 0, &info, WSTOPPED | WEXITED | WNOWAIT | own_tracees) != 0) has_tracees = false;
  if (info.si_pid == 0) return std::nullopt;
  const ThreadId thread = info.si_pid;
  if (is_exit(info)) {
    // Its real parent hears of the exit only once the tracer has collected it.
    const int status = shell_status(info);
    ::waitid(P_PID, static_cast<id_t>(thread), &info, WEXITED | own_tracees);
    return ThreadEvent{ThreadEvent::Kind::exited, thread, status};
  }
  const int signal_number = info.si_status & 0xff;
  if (info.si_status >> 8 != PTRACE_EVENT_STOP)
    return ThreadEvent{ThreadEvent::Kind::signalled, thread, signal_number};
  return ThreadEvent{signal_number == SIGTRAP ? ThreadEvent::Kind::interrupted : ThreadEvent::Kind::job_stopped,
                     thread};
}

bool StoppedThread::hide_from_polls() const {
  siginfo_t info = {};
  return stop_.kind == ThreadEvent::Kind::interrupted &&
         ::waitid(P_PID, static_cast<id_t>(stop_.thread), &info, WSTOPPED | __WALL | WNOHANG) == 0;
}

// Detaching also cancels an interrupt that a signal overtook, and puts a job-stopped thread back into its stop.
void StoppedThread::release() const {
  ::ptrace(PTRACE_DETACH, stop_.thread, nullptr, static_cast<long>(stop_.value));
}

bool StoppedThread::is_still_stopped() const {
  unsigned long message = 0;
  return ::ptrace(PTRACE_GETEVENTMSG, stop_.thread, nullptr, &message) == 0;
}

bool StoppedThread::has_signal() const {
  const __ptrace_peeksiginfo_args first = {0, 0, 1};
  siginfo_t pending = {};
  return stop_.kind == ThreadEvent::Kind::signalled ||
         ::ptrace(PTRACE_PEEKSIGINFO, stop_.thread, &first, &pending) > 0;
}

}  // namespace sampler::attach
