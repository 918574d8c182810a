#include "cli/naming/debuginfod.h"

#include <cstdlib>

#include "attach/base/error.h"
#include "cli/log.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "symbols/debug_places.h"

namespace sampler::cli {

void Debuginfod::check() {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  if (urls == nullptr || *urls == '\0') {
    throw UsageError("--debuginfod needs a server, and DEBUGINFOD_URLS is not set",
                     "set it to your distribution's server, or to https://debuginfod.elfutils.org/");
  }
  if (!has_debuginfod_find())
    throw attach::Error("--debuginfod needs the program debuginfod-find", "run `sudo apt install debuginfod`");
}

Debuginfod::Debuginfod(symbols::ModuleSet& modules, attach::Duration patience)
    : modules_(modules), deadline_(attach::Clock::now() + patience) {}

void Debuginfod::fetch(const std::set<std::string>& build_ids) {
  std::set<std::string> untried;
  for (const std::string& id : build_ids) {
    if (symbols::is_build_id(id) && was_found_.emplace(id, false).second) untried.insert(id);
  }
  if (untried.empty() || attach::Clock::now() >= deadline_) return;
  log::info("Fetching " + format_count(untried.size(), "debug file") + " (Ctrl-C goes on without them)");
  const std::map<std::string, std::string> paths = run_debuginfod_find(untried, deadline_);
  for (const auto& [id, path] : paths) {
    modules_.add_debug_file(id, path);
    was_found_[id] = true;
  }
  if (paths.size() < untried.size() && attach::Clock::now() >= deadline_) {
    log::warning(
        "debuginfod did not answer in time; raise --debuginfod-timeout, or run `sampler symbolize` on the profile "
        "later");
  }
}

std::set<symbols::ModuleId> Debuginfod::complete(const FrameNames::Modules& wanted) {
  std::set<symbols::ModuleId> gained;
  // A debug file may itself refer to a shared one.
  for (int round = 0; round < 2; ++round) {
    std::set<std::string> build_ids;
    for (const auto& module : wanted) build_ids.insert(module->missing_build_id());
    fetch(build_ids);
    for (const auto& module : wanted) {
      const auto tried = was_found_.find(module->missing_build_id());
      if (tried == was_found_.end() || !tried->second) continue;
      module->look_again();
      gained.insert(module->id());
    }
  }
  return gained;
}

}  // namespace sampler::cli
