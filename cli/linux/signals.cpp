#include "cli/signals.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <future>

namespace sampler::cli {
namespace {

std::atomic<bool> stop = false;
std::atomic<bool> save = false;
std::atomic<pid_t> forward_to = 0;
std::atomic<int> forward_handle = -1;
std::atomic<int> not_forwarded = 0;

// The tracer may have collected the command, and its id is then free for a stranger. Linux 5.3 has the handle.
void forward(int number, pid_t command) {
  const int handle = forward_handle;
  if (handle < 0 || (::syscall(SYS_pidfd_send_signal, handle, number, nullptr, 0) != 0 && errno != ESRCH))
    ::kill(command, number);
}

void on_stop_signal(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  stop = true;
  const pid_t command = forward_to;
  // The terminal signals a whole group, except that a hang-up goes to the session's leader alone.
  const bool came_to_us_alone = info->si_code != SI_KERNEL || (number == SIGHUP && ::getsid(0) == ::getpid());
  if (came_to_us_alone && command == 0) not_forwarded = number;
  if (came_to_us_alone && command != 0 && info->si_pid != command) forward(number, command);
  errno = saved_errno;
}

void on_save_signal(int /*number*/, siginfo_t* /*info*/, void* /*context*/) { save = true; }

// A handler, unlike SIG_IGN, is not passed on to a command.
void do_nothing(int /*number*/, siginfo_t* /*info*/, void* /*context*/) {}

void handle(int number, void (*handler)(int, siginfo_t*, void*), bool keep_ignored) {
  struct sigaction action = {};
  if (keep_ignored && ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) return;
  action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

void catch_stop_signals(bool keep_ignored) {
  // A script's `sampler attach ... &` starts with INT ignored, and is then ended with `kill -INT`.
  handle(SIGINT, on_stop_signal, keep_ignored);
  handle(SIGTERM, on_stop_signal, keep_ignored);
  handle(SIGHUP, on_stop_signal, true);
}

std::atomic<bool>& stop_requested() { return stop; }

void catch_save_signal(bool keep_ignored) { handle(SIGUSR1, on_save_signal, keep_ignored); }

std::atomic<bool>& save_requested() { return save; }

void forward_stop_signals(attach::ProcessId command) {
  if (command != 0) {
    const int earlier_handle = forward_handle.exchange(static_cast<int>(::syscall(SYS_pidfd_open, command, 0)));
    if (earlier_handle >= 0) ::close(earlier_handle);
  }
  forward_to = command;
  const int earlier = not_forwarded.exchange(0);
  if (earlier != 0 && command != 0) forward(earlier, command);
}

void survive_failed_writes() {
  for (const int number : {SIGPIPE, SIGXFSZ}) handle(number, do_nothing, true);
}

void end_with_reader() { std::signal(SIGPIPE, SIG_DFL); }

std::thread start_background_thread(std::function<void()> work) {
  std::promise<void> started;
  const std::future<void> signals_blocked = started.get_future();
  std::thread thread([work = std::move(work), started = std::move(started)]() mutable {
    sigset_t signals;
    ::sigfillset(&signals);
    for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGABRT}) ::sigdelset(&signals, fault);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const sched_param no_priority = {};
    if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
    started.set_value();
    work();
  });
  signals_blocked.wait();
  return thread;
}

}  // namespace sampler::cli
