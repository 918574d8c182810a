#include "attach/linux/permission.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cerrno>
#include <thread>

#include "attach/linux/proc_formats.h"

namespace sampler::attach {
namespace {

// Reading memory passes the same checks as attaching. With permission, the unmapped address gives EFAULT.
bool may_read_memory(ThreadId thread) {
  char byte = 0;
  const iovec local = {&byte, 1};
  const iovec remote = {nullptr, 1};
  return ::process_vm_readv(thread, &local, 1, &remote, 1, 0) >= 0 || (errno != EPERM && errno != ENOSYS);
}

// Asking to interrupt a thread that we do not trace gives ESRCH, unless a filter forbids the call itself.
bool may_call_ptrace() { return ::ptrace(PTRACE_INTERRUPT, ::getpid(), nullptr, nullptr) == 0 || errno == ESRCH; }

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
  const int yama_scope = number_in("scope:" + read_text("/proc/sys/kernel/yama/ptrace_scope"), "scope");
  if (yama_scope >= 3) {
    return {"this machine forbids all attaching (kernel.yama.ptrace_scope is 3)",
            "only a reboot with a lower setting lifts that"};
  }
  if (::geteuid() == 0) {
    return {fmt::format("no permission to attach to process {}, even as root", id),
            "in a container, add the capability: docker run --cap-add SYS_PTRACE"};
  }
  if (const int owner = number_in(status, "Uid"); static_cast<uid_t>(owner) != ::getuid()) {
    return {fmt::format("process {} belongs to another user (uid {})", id, owner),
            "run sampler as that user, or with sudo"};
  }
  // The kernel hands the /proc files of a process that is not dumpable to root.
  struct stat memory = {};
  if (::fstatat(process.task_folder(), process.live_path("mem").c_str(), &memory, 0) == 0 && memory.st_uid == 0) {
    return {fmt::format("process {} is not dumpable: it changed its user, has capabilities or asked for that", id),
            "run sampler with sudo"};
  }
  if (yama_scope > 0) {
    return {fmt::format("Yama forbids attaching to process {} (kernel.yama.ptrace_scope is {})", id, yama_scope),
            yama_scope == 1 ? "run sampler with sudo, or start the program with `sampler run -- COMMAND`"
                            : "run sampler with sudo"};
  }
  return {fmt::format("no permission to attach to process {}", id), "run sampler with sudo"};
}

}  // namespace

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
    return Error("a seccomp filter forbids sampler to call ptrace",
                 "in a container, allow it: docker run --cap-add SYS_PTRACE");
  }
  const std::string status = read_text(process.task_folder(), process.live_path("status"));
  if (!may_read_memory(number_in(status, "Pid"))) return explain_denial(process, status);
  if (const ProcessId tracer = needs_ptrace ? lasting_tracer(process) : 0; tracer != 0) {
    return Error(fmt::format("process {} is already traced by process {}", id, tracer),
                 "detach that debugger or tracer first, or record with --engine perf");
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
