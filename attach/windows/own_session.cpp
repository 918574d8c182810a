#include "attach/own_session.h"

// Windows has no such shares.
namespace sampler::attach {

std::optional<ProcessId> fork_into_own_session() { return std::nullopt; }

int wait_for_fork(ProcessId /*fork*/, std::atomic<bool>& /*stop*/, std::atomic<bool>& /*save*/) { return 0; }

}  // namespace sampler::attach
