#include "attach/own_session.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/permission.h"

namespace sampler::attach {
namespace {

// Autogroups count only in the root group of the CPU controller.
bool shares_by_session() {
  if (read_text("/proc/sys/kernel/sched_autogroup_enabled") != "1\n") return false;
  const std::string groups = read_text("/proc/self/cgroup");
  if (const auto path = cgroup_path(groups, "cpu")) return path == "/";
  const std::string_view path = cgroup_path(groups, "").value_or("/");
  const std::string outermost(path.substr(0, path.find('/', 1)));
  return ::access(("/sys/fs/cgroup" + outermost + "/cpu.weight").c_str(), F_OK) != 0;
}

}  // namespace

std::optional<ProcessId> fork_into_own_session() {
  // Yama would let only an ancestor trace the command.
  if (!shares_by_session() || (yama_scope() > 0 && !may_trace_anyone())) return std::nullopt;
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child != 0) return child > 0 ? std::optional(child) : std::nullopt;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  ::setsid();
  return 0;
}

int wait_for_fork(ProcessId fork, std::atomic<bool>& stop, std::atomic<bool>& save) {
  const UniqueFd handle = open_pidfd(fork);
  siginfo_t end = {};
  while (end.si_pid == 0) {
    if (stop.exchange(false)) ::kill(fork, SIGTERM);
    if (save.exchange(false)) ::kill(fork, SIGUSR1);
    // A signal ends this wait too.
    pollfd exit = {handle.get(), POLLIN, 0};
    ::poll(&exit, 1, 100);
    if (::waitid(P_PID, static_cast<id_t>(fork), &end, WEXITED | WNOHANG) != 0) break;
  }
  if (end.si_code == CLD_EXITED) return end.si_status;
  throw Error(fmt::format("the process that recorded was ended by signal {}", end.si_status),
              "see `dmesg` for a lack of memory");
}

}  // namespace sampler::attach
