#pragma once

#include <optional>

#include "attach/engine.h"
#include "attach/target/process.h"

// Linux can share out CPU time by session (autogroup). A command stays in ours, for the terminal's sake, so all
// that we use there would come out of its share.
namespace sampler::attach {

// Where that is so, forks a process in a session of its own, which ends if this one does. Returns as `fork` does,
// and none if this process is to record. Call it while there is only one thread.
std::optional<ProcessId> fork_into_own_session();

// Passes the requests on to that process until it has exited, and returns its exit status. Throws Error if it was
// killed.
int wait_for_fork(ProcessId fork, std::atomic<bool>& stop, std::atomic<bool>& save);

}  // namespace sampler::attach
