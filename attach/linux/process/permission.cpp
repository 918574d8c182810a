#include "attach/linux/process/permission.h"

#include <elf.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cerrno>
#include <thread>

#include "attach/linux/kernel/proc_formats.h"

namespace sampler::attach {
namespace {

// Reading memory passes the same checks as attaching. With permission, the unmapped address gives EFAULT.
bool may_read_memory(ThreadId thread) {
  char byte = 0;
  const iovec local = {&byte, 1};
  const iovec remote = {nullptr, 1};
  return ::process_vm_readv(thread, &local, 1, &remote, 1, 0) >= 0 || (errno != EPERM && errno != ENOSYS);
}

int number_in(std::string_view status, std::string_view key) {
  const std::string_view value = field_of(status, key);
  return parse_number<int>(value.substr(0, value.find('\t'))).value_or(0);
}

// Another sampler lets go within microseconds; a debugger stays.
ProcessId lasting_tracer(const LinuxProcess& process) {
  for (int look = 0;; ++look) {
    const ProcessId tracer = number_in(read_text(process.task_folder(), process.live_path("status")), "TracerPid");
    if (tracer == 0 || look == 10) return tracer;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool is_64_bit(const LinuxProcess& process) {
  const UniqueFd executable = open_at(process.task_folder(), process.live_path("exe"));
  Elf64_Ehdr header = {};
  if (!executable || ::read(executable.get(), &header, sizeof header) != sizeof header) return true;
  return header.e_ident[EI_CLASS] == ELFCLASS64;
}

Error explain_denial(const LinuxProcess& process, std::string_view status) {
  const ProcessId id = process.id();
  const int scope = yama_scope();
  const auto by_yama = [&] {
    return Error(fmt::format("Yama forbids attaching to process {} (kernel.yama.ptrace_scope is {})", id, scope),
                 yama_remedy(scope));
  };
  if (scope >= 3) return by_yama();
  if (may_trace_anyone()) {
    return {fmt::format("a security module or a user namespace forbids attaching to process {}", id),
            "run sampler on the host; `sudo dmesg | grep -i denied` shows a refusal by AppArmor or SELinux"};
  }
  if (::geteuid() == 0)
    return {fmt::format("no permission to attach to process {}: this root lacks CAP_SYS_PTRACE", id),
            std::string(container_remedy)};
  if (const int owner = number_in(status, "Uid"); static_cast<uid_t>(owner) != ::getuid()) {
    return {fmt::format("process {} belongs to another user (uid {})", id, owner),
            "run `sudo sampler ...`, or run it as that user"};
  }
  // The kernel hands the /proc files of a process that is not dumpable to root.
  struct stat memory = {};
  if (::fstatat(process.task_folder(), process.live_path("mem").c_str(), &memory, 0) == 0 && memory.st_uid == 0) {
    return {fmt::format("process {} is not dumpable: it changed its user, has capabilities or asked for that", id),
            "run `sudo sampler ...`"};
  }
  if (scope > 0) return by_yama();
  return {fmt::format("no permission to attach to process {}: its groups or capabilities are not yours", id),
          "run `sudo sampler ...`"};
}

}  // namespace

// Asking to interrupt a thread that we do not trace gives ESRCH, unless a filter forbids the call itself.
bool may_call_ptrace() { return ::ptrace(PTRACE_INTERRUPT, ::getpid(), nullptr, nullptr) == 0 || errno == ESRCH; }

int yama_scope() { return number_in("scope:" + read_text("/proc/sys/kernel/yama/ptrace_scope"), "scope"); }

std::string yama_remedy(int scope) {
  if (scope >= 3)
    return "only a reboot lifts it; first lower kernel.yama.ptrace_scope in /etc/sysctl.conf or /etc/sysctl.d";
  return fmt::format("run `sudo sampler ...`, or `sudo sysctl kernel.yama.ptrace_scope=0`{}",
                     scope == 1 ? "; `sampler run` needs neither" : "");
}

bool may_trace_anyone() { return has_capability(CAP_SYS_PTRACE); }

bool has_capability(int number) {
  const std::string status = read_text("/proc/self/status");
  return (parse_number<std::uint64_t>(field_of(status, "CapEff"), 16).value_or(0) >> number & 1) != 0;
}

std::optional<Error> find_refusal(LinuxProcess& process, bool needs_ptrace) {
  const ProcessId id = process.id();
  if (id == ::getpid()) return Error("sampler cannot attach to itself", "give the id of another process");

  const bool alive = process.find_live_thread();
  const std::string stat_text = read_text(process.task_folder(), process.live_path("stat"));
  if (const auto stat = parse_stat(stat_text); stat && stat->kernel_thread) {
    return Error(fmt::format("process {} is a kernel thread, which has no user stack", id),
                 "use perf for kernel threads");
  }
  if (!alive)
    return Error(fmt::format("process {} has exited (it is a zombie)", id), "give the id of a running process");

  if (needs_ptrace && !may_call_ptrace()) {
    return Error("a seccomp filter forbids sampler to call ptrace", std::string(container_remedy));
  }
  const std::string status = read_text(process.task_folder(), process.live_path("status"));
  if (!may_read_memory(number_in(status, "Pid"))) return explain_denial(process, status);
  if (const ProcessId tracer = needs_ptrace ? lasting_tracer(process) : 0; tracer != 0) {
    return Error(
        fmt::format("process {} is already traced by process {}", id, tracer),
        fmt::format("detach that debugger or tracer (`ps -f {}` shows it), or record with --engine perf", tracer));
  }
  if (!is_64_bit(process)) {
    return Error(fmt::format("process {} is a 32-bit program", id), "sampler reads 64-bit programs only");
  }
  const auto own_times = parse_schedstat(read_text("/proc/self/schedstat"));
  if (!own_times) {
    return Error("this kernel keeps no scheduler statistics (/proc/PID/schedstat)",
                 "use a kernel built with CONFIG_SCHED_INFO, as those of the common distributions are");
  }
  return std::nullopt;
}

}  // namespace sampler::attach
