#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <optional>
#include <span>

#include "attach/linux/process/linux_process.h"
#include "attach/linux/ptrace/stopped_thread.h"

// A stop makes a timed wait go on through `restart_syscall`, which the target may never have called before, and
// makes a call that waits for a seccomp supervisor ask it again.
namespace sampler::attach {

// How many filters the thread has. Before Linux 5.9, which does not tell, `uncounted_filters` if it has any.
// The same if that cannot be read.
constexpr unsigned uncounted_filters = 63;
unsigned count_filters(const LinuxProcess& process, ThreadId thread);

// Whether it allows `restart_syscall` whatever its arguments, and hands no call to a supervisor.
bool is_harmless_filter(std::span<const sock_filter> program);

// Needs CAP_SYS_ADMIN, and that this program has no filter itself.
bool may_read_filters();
// Whether all of them are harmless. None if they cannot be read.
std::optional<bool> read_filters(const StoppedThread& thread);

// Whether so many filters are likely to be those of a container that this program is in too, and harmless.
bool has_our_harmless_filters(const LinuxProcess& process, unsigned count);

}  // namespace sampler::attach
