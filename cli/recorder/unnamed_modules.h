#pragma once

#include <cstdint>
#include <vector>

#include "cli/recorder/stack_counts.h"
#include "output/statistics.h"

namespace sampler::cli {

struct UnnamedCode {
  std::uint64_t frames = 0;                    // distinct ones
  std::vector<output::UnnamedModule> modules;  // the one that hides the most time first
};

// The frames that have no name, by module, with what would give them one.
UnnamedCode find_unnamed_code(const StackCounts& counts, const FrameNames& names, const symbols::ModuleSet& modules,
                              bool no_symbols);

}  // namespace sampler::cli
