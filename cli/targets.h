#pragma once

#include <string>
#include <vector>

#include "attach/process_selector.h"

namespace sampler::cli {

// As the user gave them.
struct TargetWords {
  std::vector<std::string> ids;       // or names
  std::vector<std::string> patterns;  // of --name
};

// The processes that were named one by one.
struct Targets {
  attach::Processes processes;
  attach::Refusals refusals;
  attach::ProcessId id = 0;  // the first's, which names the files; 0 if none was named
  std::string description;   // "process 12", "processes 12, 14 and unit 'nginx'"
};

// One that cannot be sampled is left out, unless nothing would be left. Throws attach::Error.
Targets open_targets(const TargetWords& words, const attach::ProcessSelector& selector, bool with_children,
                     bool needs_ptrace);

}  // namespace sampler::cli
