#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attach/linux/process/linux_process.h"
#include "attach/process_selector.h"

// What a `ProcessSelector` chooses on Linux.
namespace sampler::attach {

// The folders of its cgroups and units, those that are there now.
std::vector<std::string> find_groups(const ProcessSelector& selector);

// Whether /proc shows every process of the machine.
bool is_in_first_pid_namespace();

struct Verdict {
  enum class Kind : std::uint8_t {
    absent,
    never,    // a thread, the kernel's, or ours
    not_yet,  // another name or an `exec` may change that
    refused,
    chosen,
  };

  Kind kind = Kind::absent;
  std::shared_ptr<LinuxProcess> process;
  std::optional<Refusals::Refusal> refusal;
};

// This waits for as long as the process keeps its memory map locked.
Verdict judge_process(ProcessId id, const ProcessSelector& selector, bool is_in_group);

}  // namespace sampler::attach
