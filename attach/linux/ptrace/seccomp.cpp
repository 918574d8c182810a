#include "attach/linux/ptrace/seccomp.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>

#include "attach/linux/kernel/cpu.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/permission.h"

namespace sampler::attach {
namespace {

unsigned filters_in(std::string_view status) {
  // Strict mode, which is 1, allows no timed wait.
  if (parse_number<int>(field_of(status, "Seccomp")) != SECCOMP_MODE_FILTER) return 0;
  return std::min(parse_number<unsigned>(field_of(status, "Seccomp_filters")).value_or(UINT32_MAX),
                  uncounted_filters);
}

unsigned count_own_filters() {
  static const unsigned count = filters_in(read_text("/proc/self/status"));
  return count;
}

std::optional<bool> jump_is_taken(const sock_filter& step, std::uint32_t value) {
  switch (step.code) {
    case BPF_JMP | BPF_JEQ | BPF_K: return value == step.k;
    case BPF_JMP | BPF_JGE | BPF_K: return value >= step.k;
    case BPF_JMP | BPF_JGT | BPF_K: return value > step.k;
    case BPF_JMP | BPF_JSET | BPF_K: return (value & step.k) != 0;
    default: return std::nullopt;
  }
}

// None if it depends on more than the call's number and the architecture.
std::optional<std::uint32_t> action_for_restart(std::span<const sock_filter> program) {
  std::uint32_t value = 0;
  for (std::size_t at = 0; at < program.size(); ++at) {
    const sock_filter& step = program[at];
    const bool loads = step.code == (BPF_LD | BPF_W | BPF_ABS);
    if (step.code == (BPF_RET | BPF_K)) return step.k & SECCOMP_RET_ACTION_FULL;
    if (loads && step.k == offsetof(seccomp_data, nr)) {
      value = SYS_restart_syscall;
    } else if (loads && step.k == offsetof(seccomp_data, arch)) {
      value = audit_architecture();
    } else if (step.code == (BPF_ALU | BPF_AND | BPF_K)) {
      value &= step.k;
    } else if (step.code == (BPF_JMP | BPF_JA)) {
      at += step.k;
    } else if (const auto taken = jump_is_taken(step, value)) {
      at += *taken ? step.jt : step.jf;
    } else {
      break;
    }
  }
  return std::nullopt;
}

// In a child, since the answer may be death.
bool may_call_restart() {
  const pid_t child = ::_Fork();
  if (child == 0) {
    ::prctl(PR_SET_DUMPABLE, 0);
    ::_exit(::syscall(SYS_restart_syscall) >= 0 || errno == EINTR || errno == ETIMEDOUT || errno == EAGAIN ? 0 : 1);
  }
  int status = -1;
  return child > 0 && TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) == child && status == 0;
}

}  // namespace

unsigned count_filters(const LinuxProcess& process, ThreadId thread) {
  const std::string status = read_text(process.task_folder(), std::to_string(thread) + "/status");
  return status.empty() && errno != ENOENT && errno != ESRCH ? uncounted_filters : filters_in(status);
}

bool is_harmless_filter(std::span<const sock_filter> program) {
  const auto may_notify = [](const sock_filter& step) {
    const bool is_constant = BPF_RVAL(step.code) == BPF_K;
    return BPF_CLASS(step.code) == BPF_RET &&
           (!is_constant || (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_USER_NOTIF);
  };
  const auto action = action_for_restart(program);
  return (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG) && std::ranges::none_of(program, may_notify);
}

bool may_read_filters() {
  static const bool may = has_capability(CAP_SYS_ADMIN) && count_own_filters() == 0;
  return may;
}

std::optional<bool> read_filters(const StoppedThread& thread) {
  std::array<sock_filter, BPF_MAXINSNS> program;
  for (long index = 0; index < uncounted_filters; ++index) {
    const long size = ::ptrace(PTRACE_SECCOMP_GET_FILTER, thread.id(), index, program.data());
    if (size < 0) return errno == ENOENT ? std::optional(true) : std::nullopt;
    if (!is_harmless_filter(std::span(program).first(static_cast<std::size_t>(size)))) return false;
  }
  return false;
}

bool has_our_harmless_filters(const LinuxProcess& process, unsigned count) {
  // Without a count the presumption is weak, so it needs the repair of a stop behind it.
  if (count == uncounted_filters && !can_repeat_calls()) return false;
  if (count != count_own_filters() || !process.shares_namespace("pid")) return false;
  static const bool are_harmless = may_call_restart();
  return are_harmless;
}

}  // namespace sampler::attach
