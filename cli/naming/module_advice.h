#pragma once

#include <string>
#include <vector>

#include "symbols/module_names.h"

namespace sampler::cli {

constexpr const char* advice_for_anonymous_code =
    "this code is in no file; if a JIT made it, have that write a perf map or a jitdump";

// What would give this module's code its names.
std::string advice_for(symbols::ModuleNames& module);

// Of debug files that were refused or could not be read.
std::vector<std::string> warnings_about(symbols::ModuleNames& module);

}  // namespace sampler::cli
