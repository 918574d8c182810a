#include "attach/command.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "attach/linux/process/linux_process.h"
#include "attach/linux/process/permission.h"
#include "attach/linux/ptrace/stopped_thread.h"

namespace sampler::attach {
namespace {

std::string reason(int error_number) { return std::generic_category().message(error_number); }

struct Pipe {
  UniqueFd reader;
  UniqueFd writer;
};

Pipe open_pipe() {
  std::array<int, 2> ends = {-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

// A signal that comes before `exec` is for the command, and must not go to a handler of ours.
void drop_signal_handlers() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action = {};
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) std::signal(number, SIG_DFL);
  }
}

// Not posix_spawnp: a script without "#!" must run as it does under `env`.
[[noreturn]] void become(std::vector<char*>& arguments, Pipe& start, const Pipe& report) {
  start.writer = {};
  char word = 0;
  [[maybe_unused]] const ssize_t size = TEMP_FAILURE_RETRY(::read(start.reader.get(), &word, 1));
  ::execvp(arguments.front(), arguments.data());
  const int error_number = errno;
  ::_exit(::write(report.writer.get(), &error_number, sizeof error_number) > 0 ? 127 : 125);
}

}  // namespace

// The child starts when one pipe is written to or closed. It closes the other without a word if `exec` succeeds.
struct Command::Launch {
  std::string program;
  UniqueFd start;
  UniqueFd report;
};

Command::Command(const std::vector<std::string>& arguments) {
  std::vector<std::string> copies = arguments;
  std::vector<char*> pointers(copies.size() + 1);
  for (std::size_t index = 0; index < copies.size(); ++index) pointers[index] = copies[index].data();

  // While SIGCHLD is ignored the kernel throws exit statuses away.
  struct sigaction inherited = {};
  struct sigaction by_default = {};
  by_default.sa_handler = SIG_DFL;
  ::sigaction(SIGCHLD, &by_default, &inherited);
  sigset_t all;
  sigset_t blocked;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &blocked);

  Pipe start = open_pipe();
  Pipe report = open_pipe();
  id_ = start.reader && report.reader ? ::fork() : -1;
  const int fork_error = errno;
  if (id_ == 0) {
    ::sigaction(SIGCHLD, &inherited, nullptr);
    drop_signal_handlers();
  }
  ::pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  if (id_ == 0) become(pointers, start, report);
  if (id_ < 0) throw Error("cannot start a process: " + reason(fork_error), "raise the limits (`ulimit -u -n`)");
  launch_ = std::make_shared<Launch>(Launch{arguments.front(), std::move(start.writer), std::move(report.reader)});
}

std::shared_ptr<Process> Command::open(bool needs_ptrace) {
  const std::shared_ptr<const Launch> launch = std::exchange(launch_, nullptr);
  [[maybe_unused]] const ssize_t written = ::write(launch->start.get(), "", 1);
  if (int error_number = 0;
      TEMP_FAILURE_RETRY(::read(launch->report.get(), &error_number, sizeof error_number)) > 0) {
    const bool found = error_number != ENOENT;
    throw LaunchError(fmt::format("cannot run '{}': {}", launch->program, reason(error_number)),
                      found ? "check that it is a program, and executable" : "check its name and PATH", found);
  }
  const auto process = LinuxProcess::open(id_);
  auto refusal = process ? find_refusal(*process, needs_ptrace) : std::nullopt;
  if (!process || !process->find_live_thread()) return nullptr;
  if (refusal) throw std::move(*refusal);
  process_ = process;
  return process_;
}

int Command::wait() {
  launch_.reset();
  siginfo_t info = {};
  if (TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED)) == 0) return shell_status(info);
  const int status = process_ ? static_cast<const LinuxProcess&>(*process_).reaped_status.load() : -1;
  if (status < 0) throw Error("the command's exit status is lost: " + reason(errno), "run it again");
  return status;
}

}  // namespace sampler::attach
