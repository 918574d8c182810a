#pragma once

#include "attach/target/process.h"

namespace sampler::unwind::dotnet {

// Whether the JIT has compiled a method of an assembly that can be unloaded, or that is being unloaded.
bool has_collectible_code(const attach::Process& process);

}  // namespace sampler::unwind::dotnet
