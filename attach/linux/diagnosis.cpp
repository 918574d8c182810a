#include "attach/diagnosis.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "attach/linux/find_process.h"
#include "attach/linux/perf_event.h"
#include "attach/linux/permission.h"
#include "attach/linux/proc_formats.h"

namespace sampler::attach {
namespace {

using Grade = Finding::Grade;

Finding diagnose_capability() {
  if (may_trace_anyone()) return {Grade::fine, "capabilities", "CAP_SYS_PTRACE: any user's process can be sampled"};
  return {Grade::limited, "capabilities",
          fmt::format("no CAP_SYS_PTRACE: only processes of uid {} can be sampled", ::getuid()),
          ::geteuid() == 0 ? std::string(container_remedy) : "run `sudo sampler ...`"};
}

Finding diagnose_yama() {
  const int scope = yama_scope();
  const std::string setting = fmt::format("kernel.yama.ptrace_scope is {}", scope);
  if (scope == 0) return {Grade::fine, "Yama", "does not restrict attaching"};
  if (scope >= 3) return {Grade::blocked, "Yama", setting + ", which forbids all attaching", yama_remedy(scope)};
  if (may_trace_anyone()) return {Grade::fine, "Yama", setting + ", which CAP_SYS_PTRACE passes"};
  return {Grade::limited, "Yama", setting + (scope == 1 ? ": only `sampler run` works" : ": only root may attach"),
          yama_remedy(scope)};
}

Finding diagnose_seccomp() {
  if (may_call_ptrace()) return {Grade::fine, "seccomp", "ptrace may be called"};
  return {Grade::limited, "seccomp", "a filter forbids ptrace, so only --engine perf can work",
          std::string(container_remedy)};
}

Finding diagnose_events() {
  const EventAccess access = EventAccess::probe();
  if (access.sees_kernel()) return {Grade::fine, "perf events", "allowed, so most samples need no stop"};
  if (!access.allows_any())
    return {Grade::limited, "perf events", access.refusal().what() + std::string("; threads will be stopped"),
            access.refusal().remedy()};
  return {Grade::limited, "perf events",
          "allowed for user code only, so threads will be stopped unless you pass --engine perf",
          "run `sudo sampler ...`, or `sudo sysctl kernel.perf_event_paranoid=1`"};
}

Finding diagnose_kernel_frames() {
  if (!read_text("/proc/self/stack").empty()) return {Grade::fine, "kernel frames", "shown for blocked threads"};
  return {Grade::limited, "kernel frames", "not shown for blocked threads",
          ::geteuid() == 0 ? "run sampler on the host, or in a container with --cap-add SYS_ADMIN"
                           : "run `sudo sampler ...`"};
}

bool shares_namespace(const LinuxProcess& process, const std::string& kind) {
  return read_link(process.task_folder(), process.live_path("ns/" + kind)) ==
         read_link(AT_FDCWD, "/proc/self/ns/" + kind);
}

}  // namespace

std::vector<Finding> diagnose_machine() {
  return {diagnose_capability(), diagnose_yama(), diagnose_seccomp(), diagnose_events(), diagnose_kernel_frames()};
}

ProcessDiagnosis diagnose_process(const std::string& id_or_name) {
  const std::shared_ptr<LinuxProcess> process = find_process(id_or_name, true);
  ProcessDiagnosis diagnosis;
  if (const auto refusal = find_refusal(*process, true)) {
    diagnosis.findings.push_back({Grade::blocked, "attach", refusal->what(), refusal->remedy()});
    if (find_refusal(*process, false)) return diagnosis;
  } else {
    diagnosis.findings.push_back(
        {Grade::fine, "attach",
         fmt::format("process {} ({}) may be sampled, and has no other tracer", process->id(), process->name())});
  }
  if (!shares_namespace(*process, "mnt"))
    diagnosis.findings.push_back({Grade::fine, "container", "its files are read through its own root"});
  diagnosis.process = process;
  diagnosis.code = code_between({}, parse_maps(read_text(process->task_folder(), process->live_path("maps"))));
  return diagnosis;
}

}  // namespace sampler::attach
