#include "attach/diagnosis.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "attach/linux/bpf/kernel_copier.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/perf/perf_event.h"
#include "attach/linux/process/find_process.h"
#include "attach/linux/process/permission.h"
#include "attach/linux/ptrace/stop_guard.h"

namespace sampler::attach {
namespace {

using Grade = Finding::Grade;

Finding diagnose_capability() {
  if (may_trace_anyone() && (has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE)))
    return {Grade::fine, "capabilities", "CAP_SYS_PTRACE: any user's process can be sampled"};
  if (may_trace_anyone()) {
    return {Grade::limited, "capabilities",
            "CAP_SYS_PTRACE alone: in another user's process, some blocked threads have no stack, and none shows "
            "its call",
            "add CAP_DAC_READ_SEARCH, or run as that user"};
  }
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
  if (access.sees_kernel())
    return {Grade::fine, "perf events", "allowed, so in cpu mode most threads need no stop"};
  if (!access.allows_any())
    return {Grade::limited, "perf events", access.refusal().what() + std::string("; threads will be stopped"),
            access.refusal().remedy()};
  return {Grade::limited, "perf events",
          "allowed for user code only, so threads that work in the kernel will be stopped, and --kernel adds no "
          "functions",
          access.refusal().remedy()};
}

Finding diagnose_bpf() {
  if (const auto refusal = KernelCopier::find_refusal()) {
    return {Grade::limited, "BPF",
            refusal->what() + std::string(", so Python, Ruby, PHP, JavaScript and stacks over 63 KB need stops"),
            refusal->remedy()};
  }
  return {Grade::fine, "BPF",
          "allowed, so in cpu mode Python, Ruby, PHP, JavaScript and stacks of up to 256 KB need no stop"};
}

Finding diagnose_kernel_frames() {
  if (may_read_kernel_stacks()) return {Grade::fine, "kernel frames", "shown for blocked threads"};
  return {Grade::limited, "kernel frames", "not shown for blocked threads",
          ::geteuid() == 0 ? "run sampler on the host, or in a container with --cap-add SYS_ADMIN"
                           : "run `sudo sampler ...`"};
}

std::optional<Finding> diagnose_stops(const LinuxProcess& process) {
  StopGuard guard(process, false);
  for (const ThreadId id : process.list_threads()) {
    StopGuard::Thread thread = {id};
    const auto stat = parse_stat(read_text(process.task_folder(), fmt::format("{}/stat", id)));
    if (const auto hazard = guard.hazard(thread, stat.value_or(TaskStat()), Clock::now());
        hazard && can_be_overridden(*hazard)) {
      return Finding{Grade::limited, "stops",
                     fmt::format("thread {} will not be stopped: {}", id, describe(*hazard)),
                     "perf events stand in where they are allowed; pass --force-stops to stop them anyway"};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> diagnose_machine() {
  return {diagnose_capability(), diagnose_yama(), diagnose_seccomp(),
          diagnose_events(),     diagnose_bpf(),  diagnose_kernel_frames()};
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
  if (auto stops = diagnose_stops(*process)) diagnosis.findings.push_back(std::move(*stops));
  if (!process->shares_namespace("mnt"))
    diagnosis.findings.push_back({Grade::fine, "container", "its files are read through its own root"});
  diagnosis.process = process;
  diagnosis.code = code_between({}, process->read_map());
  return diagnosis;
}

}  // namespace sampler::attach
