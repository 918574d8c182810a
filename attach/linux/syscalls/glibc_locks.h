#pragma once

#include "attach/inspection.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// Tells whether a wait on a futex is one for a mutex, a read-write lock or the end of a thread, and who holds that.
void describe_futex(const LinuxProcess& process, const BlockedCall& call, Wait& wait);

}  // namespace sampler::attach
