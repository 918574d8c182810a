#pragma once

#include <optional>

#include "attach/error.h"
#include "attach/linux/linux_process.h"

namespace sampler::attach {

// Why `process` cannot be sampled, if it cannot. Finding out does not disturb it.
std::optional<Error> find_refusal(LinuxProcess& process, bool needs_ptrace);

}  // namespace sampler::attach
