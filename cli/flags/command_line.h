#pragma once

namespace sampler::cli {

// The whole program. Returns its exit status.
int run_command_line(int count, const char* const* arguments);

}  // namespace sampler::cli
