#pragma once

#include "symbols/address_space.h"

namespace sampler::unwind::dotnet {

// What finds and loads the runtime: the program, which is `dotnet` or a copy of the launcher, and its two
// libraries.
bool is_launcher(const symbols::Module& module);

// A program that was published as one file has the runtime inside it.
bool holds_runtime(symbols::Module& module);
// Either of those, or one of the runtime's native libraries.
bool belongs_to_runtime(symbols::Module& module);

}  // namespace sampler::unwind::dotnet
