#pragma once

#include <chrono>

#include "attach/engine.h"
#include "cli/options.h"
#include "cli/recorder/stack_counts.h"
#include "cli/recorder/summary.h"
#include "output/profile.h"

namespace sampler::cli {

// What has been recorded of one target since the start, or since the last `start_afresh`.
class Recording {
 public:
  Recording(const RecordOptions& options, attach::ProcessId id);

  SampleWalker& walker() { return walker_; }
  void add(WalkedBatch& batch);
  void add(const attach::SamplingStats& stats);
  std::uint64_t samples() const { return counts_.samples(); }

  // False if nothing was left to do.
  bool name_some() { return names_.name_some(); }
  void fetch_debug_files();
  // From here on neither the target nor its files are read, as they have kept the worker waiting.
  void leave_target_alone();

  struct Result {
    output::Profile profile;
    output::Summary summary;  // with every function, not only the hottest
    SummaryDetails details;
  };
  Result result();

  // Only the stacks, and only what they have gained since the last call.
  output::Profile latest();

  void start_afresh();

  void warn_of_problems();

 private:
  void note_counts(output::Statistics& statistics, SummaryDetails& details) const;

  const RecordOptions& options_;
  attach::ProcessId id_;
  symbols::ModuleSet modules_;
  FrameNames names_;
  SampleWalker walker_;
  StackCounts counts_;
  unwind::RuntimeReport runtimes_;
  std::vector<StackCounts::Tally> at_latest_;
  attach::SamplingStats sampled_;
  std::chrono::nanoseconds ended_{};  // since 1970
  attach::Duration cpu_before_{};
  bool reads_target_ = true;
};

}  // namespace sampler::cli
