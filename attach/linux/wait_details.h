#pragma once

#include <optional>

#include "attach/inspection.h"
#include "attach/linux/linux_process.h"
#include "attach/linux/proc_formats.h"
#include "attach/sample.h"

namespace sampler::attach {

// What can be had in microseconds. It belongs to `call` only if the thread has not run by the time this returns.
Blockage read_blockage(const LinuxProcess& process, ThreadId thread, ThreadState state, const BlockedCall& call);

// None if the thread is blocked outside any system call.
std::optional<Wait> describe_wait(const LinuxProcess& process, const BlockedCall& call);

}  // namespace sampler::attach
