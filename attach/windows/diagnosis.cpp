#include "attach/diagnosis.h"

#include <fmt/core.h>

#include "attach/base/error.h"
#include "attach/windows/process/image_list.h"
#include "attach/windows/process/resume_keeper.h"
#include "attach/windows/trace_calls.h"

namespace sampler::attach {
namespace {

using Grade = Finding::Grade;

Finding diagnose_rights() {
  if (enable_privilege(SE_DEBUG_NAME))
    return {Grade::fine, "rights", "any user's process can be sampled, unless it is protected"};
  return {Grade::limited, "rights", "only your own processes can be sampled", "run sampler as an administrator"};
}

// It changes nothing on the machine, and so starts no session.
Finding diagnose_etw() try {
  const auto calls = windows_trace_calls();
  calls->claim();
  calls->interval();
  return {Grade::fine, "ETW", "allowed, so `cpu` mode need suspend no thread"};
} catch (const Error& error) {
  return {Grade::limited, "ETW", fmt::format("{}; threads will be suspended", error.what()), error.remedy()};
}

Finding diagnose_keeper() {
  if (start_keeper()) return {Grade::fine, "keeper", "a suspended thread is resumed even if sampler is killed"};
  return {Grade::limited, "keeper", "it cannot be started, so to kill sampler could leave a thread suspended",
          "allow sampler to start processes"};
}

}  // namespace

std::vector<Finding> diagnose_machine() { return {diagnose_rights(), diagnose_etw(), diagnose_keeper()}; }

ProcessDiagnosis diagnose_process(const std::string& id_or_name) {
  ProcessDiagnosis diagnosis;
  try {
    diagnosis.process = open_process(id_or_name, true, false);
    const auto& process = static_cast<const WindowsProcess&>(*diagnosis.process);
    process.check_is_x64();
    diagnosis.findings.push_back(
        {Grade::fine, "attach", fmt::format("process {} ({}) may be sampled", process.id(), process.name())});
    ImageList images(process);
    images.read();
    diagnosis.code = images.map();
  } catch (const Error& error) {
    if (!diagnosis.process && !std::string_view(error.what()).starts_with("cannot open")) throw;
    diagnosis.findings.push_back(
        {diagnosis.process ? Grade::limited : Grade::blocked, "attach", error.what(), error.remedy()});
  }
  return diagnosis;
}

}  // namespace sampler::attach
