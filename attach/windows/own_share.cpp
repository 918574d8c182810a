#include "attach/own_share.h"

// Windows has no such shares.
namespace sampler::attach {

std::optional<ProcessId> fork_with_own_share() { return std::nullopt; }

int wait_for_fork(ProcessId /*fork*/, const Requests& /*requests*/) { return 0; }

}  // namespace sampler::attach
