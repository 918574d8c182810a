#pragma once

#include "attach/linux/kernel/cpu.h"
#include "attach/linux/process/linux_process.h"
#include "attach/linux/ptrace/stopped_thread.h"

namespace sampler::attach {

// Writes the rest of a blocking `write` or `writev` that a stop has cut short, and gives the thread the
// new count. The thread could do that itself only with changed registers, which nobody would put back if we were
// killed. It is done only for standard output and error, since that is where programs ignore the count.
//
// False if it is no such call, or the reader has not taken all in time; the count is true then too. The reader may
// have been asked to stop as well, so `serve_others` is called meanwhile, and may let `thread` go once its write is
// whole. The caller must have SIGPIPE and SIGTTOU blocked.
bool finish_short_write(const LinuxProcess& process, const StoppedThread& thread, const StoppedCall& call,
                        const BetweenReads& serve_others);

}  // namespace sampler::attach
