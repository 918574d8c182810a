#pragma once

#include <cstdint>
#include <vector>

#include "cli/aggregate/totals.h"
#include "cli/naming/frame_names.h"
#include "output/profile/statistics.h"

namespace sampler::cli {

struct UnnamedCode {
  std::uint64_t frames = 0;                    // distinct ones
  std::vector<output::UnnamedModule> modules;  // the one that hides the most time first
};

// The frames that have no name, by module, with what would give them one.
UnnamedCode find_unnamed_code(const Totals& totals, const FrameNames& names, bool no_symbols);

}  // namespace sampler::cli
