#pragma once

#include <map>
#include <vector>

#include "attach/sampling_stats.h"
#include "cli/summary/runtime_summary.h"
#include "output/profile/statistics.h"
#include "unwind/frame.h"

namespace sampler::cli {

// Of all the processes that have one title.
struct TitleTimes {
  std::size_t processes = 0;  // 0 if that is not known, as for several intervals together
  double time_s = 0;
  double system_s = 0;
};

// What the printed summary tells beyond the JSON one.
struct SummaryDetails {
  std::map<unwind::WalkEnd, std::uint64_t> incomplete;  // samples, by the reason
  attach::SamplingStats sampling;
  RuntimeDetails runtimes;
  bool threads_were_filtered = false;
  bool stacks_were_many = false;
  std::string stored_in;  // the file or folder that has the times of the samples; may be empty
  bool has_kernel_frames = false;
  bool libraries_hide_own_code = false;
  std::vector<output::BusyProcess> process_times;  // a process may have a row for each of its titles
  std::map<std::string, TitleTimes> by_title;
  std::vector<output::HotFunction> not_idle;  // of wall time
};

inline const std::string many_stacks_warning =
    "the limit on distinct stacks or threads was reached, and later ones kept only their leaf or lost their labels";

void note_sampling(const attach::SamplingStats& sampling, output::Statistics& statistics);

// The strongest, if there is one.
void print_spike(const std::vector<output::SpikeRecord>& spikes);

void print_summary(const output::Summary& summary, const SummaryDetails& details);

}  // namespace sampler::cli
