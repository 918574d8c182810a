#pragma once

#include <optional>

#include "attach/base/error.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// Why `process` cannot be sampled, if it cannot. Finding out does not disturb it.
std::optional<Error> find_refusal(LinuxProcess& process, bool needs_ptrace);

// The parts of that diagnosis which are about this machine.
bool may_call_ptrace();
bool may_trace_anyone();
bool has_capability(int number);
int yama_scope();
std::string yama_remedy(int scope);
constexpr std::string_view container_remedy =
    "start the container with `docker run --cap-add SYS_PTRACE`, or run sampler on the host";

}  // namespace sampler::attach
