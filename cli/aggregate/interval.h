#pragma once

#include <chrono>
#include <optional>

#include "cli/aggregate/sample_times.h"
#include "cli/aggregate/totals.h"

namespace sampler::cli {

// All that was counted over a stretch of a recording.
struct Interval {
  Totals totals;
  SampleTimes times;                              // empty with --no-timeline
  SampleTimes event_times;                        // apart, so that a flood of events does not blur those
  std::optional<attach::SamplingStats> sampling;  // none until the engine has ended it
  unwind::RuntimeReport runtimes;
  bool modules_were_many = false;
  bool methods_were_many = false;

  void add(const attach::SamplingStats& stats) { (sampling ? *sampling : sampling.emplace()).append(stats); }

  void append(Interval later) {
    const bool is_first = totals.rows().empty();
    const std::vector<std::uint32_t> rows = totals.add(std::move(later.totals));
    if (is_first) {
      times = std::move(later.times);
      event_times = std::move(later.event_times);
    } else {
      times.append(std::move(later.times), rows);
      event_times.append(std::move(later.event_times), rows);
    }
    if (later.sampling) add(*later.sampling);
    runtimes.append(later.runtimes);
    modules_were_many |= later.modules_were_many;
    methods_were_many |= later.methods_were_many;
  }
};

}  // namespace sampler::cli
