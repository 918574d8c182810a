#pragma once

#include <string>
#include <vector>

#include "symbols/module.h"

namespace sampler::cli {

// What would give a module more names.
std::string advice_for(symbols::Module& module);

// Prints a warning for each debug file of the module that was refused, missing in part, or past a limit.
void warn_of_problems(symbols::Module& module);

}  // namespace sampler::cli
