#pragma once

#include <map>
#include <vector>

#include "attach/thread.h"
#include "output/statistics.h"
#include "unwind/frame.h"

namespace sampler::cli {

// What the printed summary tells beyond the JSON one.
struct SummaryDetails {
  std::map<unwind::WalkEnd, std::uint64_t> incomplete;  // samples, by the reason
  std::vector<attach::ThreadLabel> shortened_threads;
  bool threads_were_filtered = false;
  bool kernel_time_unseen = false;
};

void print_summary(const output::Summary& summary, const SummaryDetails& details);

}  // namespace sampler::cli
