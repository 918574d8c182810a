#pragma once

#include <optional>

#include "attach/inspection.h"
#include "attach/linux/linux_process.h"
#include "attach/linux/proc_formats.h"

namespace sampler::attach {

// None if the thread is blocked outside any system call.
std::optional<Wait> describe_wait(const LinuxProcess& process, const BlockedCall& call);

}  // namespace sampler::attach
