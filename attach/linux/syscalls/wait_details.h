#pragma once

#include <optional>

#include "attach/inspection.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"
#include "attach/raw_sample.h"

namespace sampler::attach {

// What can be had in microseconds. It belongs to `call` only if the thread has not run by the time this returns.
WaitInfo read_wait_info(const LinuxProcess& process, ThreadId thread, ThreadState state, const BlockedCall& call);

// None if the thread is blocked outside any system call. A socket is as the kernel spells it: "socket:[8812]".
std::optional<Wait> describe_wait(const LinuxProcess& process, const BlockedCall& call);

}  // namespace sampler::attach
