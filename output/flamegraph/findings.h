#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "output/gate/runs.h"
#include "output/query/call_tree.h"

namespace sampler::output {

// What `diff` says of some of the stacks: of all, or of one thread's.
struct Findings {
  struct Row {
    Index frame = 0;
    std::string_view word;  // about its own time, as in the command's table
    double noise = 0;       // of that time, as a fraction of the base's total
    int self_trend = 0;     // beyond noise: 1 if up, -1 if down
    int total_trend = 0;
  };

  std::string summary;
  std::vector<Row> rows;  // with none for a mere caller that has not changed
};

// Costs as much as those stacks have frames, however many names the profile has.
Findings find_changes(const Runs& runs, const Paths& paths, std::span<const Index> stacks);

}  // namespace sampler::output
