#pragma once

#include "cli/dump/process_look.h"

namespace sampler::cli {

using ProcessLooks = std::map<attach::ProcessId, ProcessLook>;

// Sets the dump's `deadlocks`, and who has stayed in a wait that is not idle. If there is anything to confirm, it
// lets some time pass.
void take_second_look(Dump& dump, ProcessLooks& looks);

}  // namespace sampler::cli
