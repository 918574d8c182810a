#include "cli/linux/terminal_keeper.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <new>

namespace sampler::cli {
namespace {

termios usual_modes;
termios own_modes;
std::string farewell_text;
std::atomic<bool>* given_back = nullptr;  // in memory that the survivor shares

void give_back() {
  if (given_back->exchange(true)) return;
  [[maybe_unused]] const ssize_t written = ::write(STDOUT_FILENO, farewell_text.data(), farewell_text.size());
  // A shell that has the terminal again may have set modes of its own.
  termios now = {};
  if (::tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == own_modes.c_lflag && now.c_iflag == own_modes.c_iflag)
    ::tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
}

void on_suspend(int number) {
  const int saved_errno = errno;
  give_back();
  sigset_t own;
  ::sigemptyset(&own);
  ::sigaddset(&own, number);
  std::signal(number, SIG_DFL);
  ::pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(number);
  std::signal(number, on_suspend);
  errno = saved_errno;
}

[[noreturn]] void outlive(int lifeline) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  // Out of reach of a signal to the whole job, or to all that are called "sampler".
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "tty-keeper");
  char byte = 0;
  if (::read(lifeline, &byte, 1) == 0) give_back();
  ::_exit(0);
}

}  // namespace

TerminalKeeper::TerminalKeeper(const termios& usual, std::string farewell) {
  usual_modes = usual;
  ::tcgetattr(STDIN_FILENO, &own_modes);
  farewell_text = std::move(farewell);
  void* shared = ::mmap(nullptr, sizeof *given_back, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  given_back = new (shared) std::atomic<bool>(false);
  std::signal(SIGTSTP, on_suspend);

  std::array<int, 2> ends = {-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  survivor_ = ::fork();
  ::close(ends[survivor_ == 0 ? 1 : 0]);
  if (survivor_ == 0) outlive(ends[0]);
  lifeline_ = ends[1];
}

TerminalKeeper::~TerminalKeeper() {
  std::signal(SIGTSTP, SIG_DFL);
  if (survivor_ > 0) {
    ::kill(survivor_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(survivor_, nullptr, 0));
  }
  ::close(lifeline_);
  ::munmap(given_back, sizeof *given_back);
}

bool TerminalKeeper::is_given_back() const { return *given_back; }

bool TerminalKeeper::take_back() {
  if (::tcgetpgrp(STDIN_FILENO) != ::getpgrp()) return false;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &own_modes);
  *given_back = false;
  return true;
}

}  // namespace sampler::cli
