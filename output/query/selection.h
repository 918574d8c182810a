#pragma once

#include <string>
#include <vector>

#include "output/profile/profile.h"
#include "output/query/pattern.h"
#include "output/query/time_range.h"

namespace sampler::output {

// Which stacks to keep. An empty list lets all pass.
struct Selection {
  std::vector<Pattern> focus;    // a function matches any of these
  std::vector<Pattern> ignore;   // and none matches any of these
  std::vector<Pattern> threads;  // the thread's name or id matches one
  std::vector<std::string> process_ids;
  bool no_idle = false;
  TimeRange times;
};

// Drops the other stacks, and whatever only they used. Returns the share of the weight that is left. Throws Error
// if the profile lacks the labels or the times that the selection asks about.
double select(Profile& profile, const Selection& selection);

// Adds a flag to those that the profile says it was made with.
void note_filter(Profile& profile, const std::string& flag);

// Keeps only the time in these spans, and drops whatever the rest alone used.
void select_spans(Profile& profile, const std::vector<Span>& spans);

}  // namespace sampler::output
