#pragma once

#include <chrono>
#include <set>

#include "cli/aggregate/interval.h"
#include "cli/naming/frame_names.h"
#include "cli/options.h"
#include "cli/summary/summary.h"
#include "output/profile/profile.h"

namespace sampler::cli {

// The second half of a recording: totals get their names and become a profile. It holds all intervals since the
// start, or since the last `start_afresh`. One thread at a time owns it.
class Recording {
 public:
  Recording(const RecordOptions& options, attach::ProcessId id)
      : options_(options), id_(id), names_(options.naming.no_symbols) {}

  FrameNames& names() { return names_; }
  // The requests for its names must have come.
  void add(Interval interval);

  void fetch_debug_files(symbols::ModuleSet& modules);
  // From here on no file of the target is read, as the target has kept a thread of ours waiting.
  void leave_target_alone();
  // The same, and the summary says why.
  void give_up_on_target(const attach::Error& problem);

  struct Result {
    output::Profile profile;
    output::Summary summary;  // with every function, not only the hottest
    SummaryDetails details;
  };
  // An interval that the engine has ended must have been added.
  Result result();

  void start_afresh();

  void warn_of_problems() const;

 private:
  void add_events(output::Profile& profile) const;
  void note_counts(output::Statistics& statistics, SummaryDetails& details) const;
  bool reads_files() const { return reads_target_ && !options_.naming.no_symbols; }

  const RecordOptions& options_;
  attach::ProcessId id_;
  FrameNames names_;
  Interval recorded_;
  std::uint64_t intervals_added_ = 0;
  std::uint64_t last_forgetting_ = 0;       // as a count of those
  std::set<std::string> earlier_warnings_;  // about modules that are forgotten
  attach::Duration cpu_before_{};
  attach::Duration cpu_at_result_{};
  bool reads_target_ = true;
};

}  // namespace sampler::cli
