#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/summary/event_summary.h"
#include "output/profile/profile.h"
#include "unwind/runtimes/options.h"

namespace sampler::unwind {
struct RuntimeReport;
}

// What the summary says of managed runtimes.
namespace sampler::cli {

struct RuntimeDetails {
  unwind::RuntimeOptions wanted;
  bool knows_collections = false;
  bool has_events = false;
  std::map<std::string, std::string> problems;
  std::set<std::string> hidden_inlining;
  EventSites sites;
};

void note_runtimes(const unwind::RuntimeReport& report, const output::Profile& profile,
                   output::Statistics& statistics);

// The hottest first.
std::vector<output::UnoptimisedMethod> find_unoptimised(const output::Profile& profile);

// Titles and their texts.
std::vector<std::pair<std::string, std::string>> describe_runtimes(const output::Summary& summary,
                                                                   const RuntimeDetails& details,
                                                                   const std::string& stored_in = {});

void warn_of_runtimes(const output::Statistics& statistics, const RuntimeDetails& details);

}  // namespace sampler::cli
