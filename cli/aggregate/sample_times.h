#pragma once

#include <cstdint>
#include <vector>

#include "cli/resolve/sample.h"
#include "output/profile/timeline.h"

namespace sampler::cli {

// When the samples of each row of a `Totals` were taken.
class SampleTimes {
 public:
  void add(std::uint32_t row, const Sample& sample);
  // `rows` says what each of its rows is called here.
  void append(SampleTimes later, const std::vector<std::uint32_t>& rows);

  std::size_t size() const { return slices_.size(); }

  // Of a recording that went as `sampling` says. It has only the `rows`, which are in order, and its stacks count
  // those.
  output::Timeline timeline(const attach::SamplingStats& sampling, attach::Duration period,
                            const std::vector<std::uint32_t>& rows) const;

 private:
  void add_event(std::uint32_t row, const Sample& sample);
  void push(const output::Slice& slice, bool continues_wait);

  std::vector<output::Slice> slices_;   // by the samples' own clock
  std::vector<std::uint32_t> lasts_;    // for each row, the number of its last slice plus one; or 0
  std::vector<std::uint32_t> resumed_;  // the slices that go on with a wait whose earlier part is not here
  output::Nanoseconds grain_ = 0;
  output::SliceBudget budget_;
};

}  // namespace sampler::cli
