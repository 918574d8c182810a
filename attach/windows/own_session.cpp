#include "attach/own_session.h"

// Windows has no such shares.
namespace sampler::attach {

std::optional<ProcessId> fork_into_own_session() { return std::nullopt; }

int wait_for_fork(ProcessId /*fork*/, const Requests& /*requests*/) { return 0; }

}  // namespace sampler::attach
