#pragma once

#include <string>

#include "attach/target/thread.h"

namespace sampler::cli {

// Accepts a thread whose name or id matches the RE2 `pattern` anywhere. Throws UsageError.
attach::ThreadFilter thread_filter(const std::string& pattern);

}  // namespace sampler::cli
