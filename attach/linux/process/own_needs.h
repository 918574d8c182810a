#pragma once

#include "attach/linux/process/linux_process.h"

namespace sampler::attach {

// A shell, a terminal or `sudo` that this program was started from.
bool is_our_ancestor(ProcessId id);

// This program, a helper of it, or a command that it has started.
bool is_ours(ProcessId id);

// Whether we could come to wait for `process` while we hold one of its threads: it is an ancestor, takes our
// output, or serves files or system calls.
bool is_needed_by_us(const LinuxProcess& process);

}  // namespace sampler::attach
