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

// Not posix_spawnp: a script without "#!" must run as it does under `env`.
[[noreturn]] void become(std::vector<char*>& arguments, const struct sigaction& on_child, int report_fd) {
  ::sigaction(SIGCHLD, &on_child, nullptr);
  ::execvp(arguments.front(), arguments.data());
  const int error_number = errno;
  ::_exit(::write(report_fd, &error_number, sizeof error_number) > 0 ? 127 : 125);
}

}  // namespace

Command::Command(const std::vector<std::string>& arguments) {
  std::vector<std::string> copies = arguments;
  std::vector<char*> pointers(copies.size() + 1);
  for (std::size_t index = 0; index < copies.size(); ++index) pointers[index] = copies[index].data();

  // While SIGCHLD is ignored the kernel throws exit statuses away.
  struct sigaction inherited = {};
  struct sigaction by_default = {};
  by_default.sa_handler = SIG_DFL;
  ::sigaction(SIGCHLD, &by_default, &inherited);

  std::array<int, 2> ends = {-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) == 0) id_ = ::fork();
  const int fork_error = errno;
  const UniqueFd report(ends[0]);
  if (ends[1] >= 0 && id_ == 0) become(pointers, inherited, ends[1]);
  ::close(ends[1]);
  if (id_ <= 0) throw Error("cannot start a process: " + reason(fork_error), "raise the limits (`ulimit -u -n`)");

  // The pipe closes without a word when exec succeeds.
  int error_number = 0;
  if (TEMP_FAILURE_RETRY(::read(report.get(), &error_number, sizeof error_number)) <= 0) return;
  wait();
  const bool found = error_number != ENOENT;
  throw LaunchError(fmt::format("cannot run '{}': {}", arguments.front(), reason(error_number)),
                    found ? "check that it is a program, and executable" : "check its name and PATH", found);
}

std::shared_ptr<Process> Command::open(bool needs_ptrace) {
  const auto process = LinuxProcess::open(id_);
  auto refusal = process ? find_refusal(*process, needs_ptrace) : std::nullopt;
  if (!process || !process->find_live_thread()) return nullptr;
  if (refusal) throw std::move(*refusal);
  process_ = process;
  return process_;
}

int Command::wait() const {
  siginfo_t info = {};
  if (TEMP_FAILURE_RETRY(::waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED)) == 0) return shell_status(info);
  const int status = process_ ? static_cast<const LinuxProcess&>(*process_).reaped_status.load() : -1;
  if (status < 0) throw Error("the command's exit status is lost: " + reason(errno), "run it again");
  return status;
}

}  // namespace sampler::attach
