#pragma once

#include <map>
#include <set>
#include <string>

#include "attach/base/clock.h"
#include "cli/naming/frame_names.h"
#include "symbols/module_set.h"

namespace sampler::cli {

// Fetches debug files from the servers in DEBUGINFOD_URLS. All fetches of one object share one deadline.
class Debuginfod {
 public:
  // Throws if a fetch could not work, so that this is known before the recording.
  static void check();

  Debuginfod(symbols::ModuleSet& modules, attach::Duration patience);

  // For modules that are yet to be opened.
  void fetch(const std::set<std::string>& build_ids);

  // Fetches what these modules lack. Returns those that gained a file.
  std::set<symbols::ModuleId> complete(const FrameNames::Modules& wanted);

 private:
  symbols::ModuleSet& modules_;
  attach::Time deadline_;
  std::map<std::string, bool> was_found_;
};

// Runs elfutils' `debuginfod-find` for each build id, a few at a time, until `deadline` or Ctrl-C. Returns the
// paths.
std::map<std::string, std::string> run_debuginfod_find(const std::set<std::string>& build_ids,
                                                       attach::Time deadline);
bool has_debuginfod_find();

}  // namespace sampler::cli
