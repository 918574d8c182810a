#include "output/flamegraph/findings.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "output/gate/comparison.h"
#include "output/gate/diff_writer.h"

namespace sampler::output {
namespace {

struct FrameTallies {
  ByRun self;
  ByRun total;
  const Stack* counted_in = nullptr;
  double samples = 0;
};

int trend_of(const Change& change) { return change.grew_by(0) ? 1 : change.shrank_by(0) ? -1 : 0; }

}  // namespace

Findings find_changes(const Runs& runs, const Paths& paths, std::span<const Index> stacks) {
  std::unordered_map<Index, FrameTallies> frames;
  ByRun whole(runs.count);
  for (const Index index : stacks) {
    const Stack& stack = runs.profile.stacks[index];
    const Index run = runs.run_of(stack);
    const Tally tally = runs.tally_of(index);
    whole[run] += tally;
    for (const Index name : paths[index]) {
      FrameTallies& frame = frames[name];
      if (std::exchange(frame.counted_in, &stack) == &stack) continue;
      frame.self.resize(runs.count);
      frame.total.resize(runs.count);
      frame.total[run] += tally;
      frame.samples += tally.samples;
    }
    frames[paths[index].back()].self[run] += tally;
  }
  const auto tests = std::ranges::count_if(
      frames, [](const auto& entry) { return entry.second.samples >= least_samples_of_test; });
  const ChangeEstimator estimator(runs, whole, static_cast<std::size_t>(tests));

  Findings findings = {describe_totals(runs, overall_change(runs, whole))};
  for (const auto& [name, frame] : frames) {
    const Comparison::Row row = {"", estimator.measure(frame.self, whole), estimator.measure(frame.total, whole)};
    if (row.self.base + row.self.changed == 0 && trend_of(row.total) == 0) continue;
    findings.rows.push_back({name, row.finding(), row.self.least_noise(), trend_of(row.self), trend_of(row.total)});
  }
  std::ranges::sort(findings.rows, {}, &Findings::Row::frame);
  return findings;
}

}  // namespace sampler::output
