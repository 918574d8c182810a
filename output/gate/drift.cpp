#include "output/gate/drift.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace sampler::output {
namespace {

constexpr std::size_t parts_of_run = 8;
constexpr std::size_t blocks_of_part = 8;
constexpr std::size_t blocks_of_run = parts_of_run * blocks_of_part;

using BlockShares = std::array<double, blocks_of_run>;

// With no shares yet.
std::map<Index, BlockShares> find_stalls(const Profile& run) {
  constexpr double least_of_run = 0.02;
  constexpr double least_of_function = 0.9;
  std::vector<double> of_locations(run.locations.size());
  std::vector<double> of_functions(run.functions.size());
  for (const Stack& stack : run.stacks) {
    of_locations[stack.locations.front()] += static_cast<double>(stack.weight);
    of_functions[run.locations[stack.locations.front()].lines.back().function] += static_cast<double>(stack.weight);
  }
  const auto all = static_cast<double>(total_weight(run));
  std::map<Index, BlockShares> stalls;
  for (Index index = 0; index < run.locations.size(); ++index) {
    const Location& location = run.locations[index];
    const double least =
        std::max(least_of_run * all, least_of_function * of_functions[location.lines.back().function]);
    if (location.address != 0 && of_locations[index] > least) stalls[index] = {};
  }
  return stalls;
}

// An analysis of variance: the spread between the parts of the run, beyond what that within them explains.
double drift_of(const BlockShares& shares) {
  constexpr double least_ratio = 1.3;  // low, since to miss a drift is worse than to widen a margin
  std::array<double, parts_of_run> parts{};
  double mean = 0;
  for (std::size_t block = 0; block < blocks_of_run; ++block) {
    parts[block / blocks_of_part] += shares[block] / blocks_of_part;
    mean += shares[block] / blocks_of_run;
  }
  // It belongs to one phase of the program.
  if (std::ranges::min(parts) < mean / 4) return 0;
  double between = 0;
  double within = 0;
  for (std::size_t block = 0; block < blocks_of_run; ++block) {
    const double part = parts[block / blocks_of_part];
    between += std::pow(part - mean, 2) / (parts_of_run - 1);
    within += std::pow(shares[block] - part, 2) / (blocks_of_run - parts_of_run);
  }
  return between > least_ratio * within ? std::sqrt((between - within) / blocks_of_part) / mean : 0;
}

}  // namespace

std::vector<UnsteadyInstruction> find_unsteady_instructions(const Profile& run) {
  constexpr std::size_t least_slices = 8 * blocks_of_run;
  if (run.measure.name != "cpu" || !run.timeline || run.timeline->slices.size() < least_slices) return {};
  std::map<Index, BlockShares> stalls = find_stalls(run);
  const double block_weight = std::max(static_cast<double>(total_weight(run)), 1.0) / blocks_of_run;
  double blocks = 0;
  for (const Slice& slice : run.timeline->slices) {
    const double part = static_cast<double>(slice.weight) / block_weight;
    const auto stall = stalls.find(run.stacks[slice.stack].locations.front());
    if (stall != stalls.end()) stall->second[std::min(static_cast<std::size_t>(blocks), blocks_of_run - 1)] += part;
    blocks += part;
  }
  std::vector<UnsteadyInstruction> found;
  for (const auto& [index, shares] : stalls) {
    const Location& location = run.locations[index];
    if (const double drift = drift_of(shares); drift > 0)
      found.push_back({location.address, run.functions[location.lines.back().function].name, drift});
  }
  return found;
}

}  // namespace sampler::output
