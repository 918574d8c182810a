#include "cli/recorder/unnamed_modules.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "cli/units.h"
#include "output/text.h"

namespace sampler::cli {
namespace {

std::string remedy_for(symbols::Module& module) {
  if (module.id() == symbols::anonymous_code) return "this code was generated at run time, and is in no file";
  if (!module.is_readable()) return "its file could not be read; run as root if it was deleted or replaced";
  if (module.path() == "[vdso]") return "the kernel gives no names for the inner functions of its vdso";
  if (const auto refused = module.refused_debug_files(); !refused.empty()) {
    return fmt::format("{} is from another build; get the debug file of this one", refused.front());
  }
  if (module.has_debug_info()) return "neither its symbols nor its debug information cover this code";
  const bool is_packaged = (module.path().starts_with("/usr/") && !module.path().starts_with("/usr/local/")) ||
                           module.path().starts_with("/lib");
  if (is_packaged) {
    return fmt::format("install its debug package (`find-dbgsym-packages {}` names it), or pass --debug-dir",
                       module.path());
  }
  return "do not strip it, or pass --debug-dir with the folder of its debug file";
}

}  // namespace

UnnamedCode find_unnamed_code(const StackCounts& counts, const FrameNames& names, const symbols::ModuleSet& modules,
                              bool no_symbols) {
  std::unordered_set<unwind::Frame, unwind::FrameHash> unnamed;
  std::map<symbols::ModuleId, output::UnnamedModule> by_module;
  double all = 0;
  for (const StackCounts::Tally& tally : counts.tallies()) {
    const double time = seconds(tally.time);
    all += time;
    std::set<symbols::ModuleId> in_stack;
    for (auto node = tally.leaf; node >= StackCounts::root_count && time > 0; node = counts.nodes()[node].caller) {
      const unwind::Frame& frame = counts.nodes()[node].frame;
      if (names.of(frame).is_named) continue;
      unnamed.insert(frame);
      if (node == tally.leaf) by_module[frame.code].self += time;
      if (in_stack.insert(frame.code).second) by_module[frame.code].total += time;
    }
  }

  UnnamedCode found = {unnamed.size(), {}};
  if (no_symbols) return found;
  for (const auto& [id, times] : by_module) {
    symbols::Module& module = modules[id];
    found.modules.push_back({id == symbols::anonymous_code ? "[anonymous code]" : output::printable(module.path()),
                             module.build_id(), times.self / all, times.total / all,
                             output::printable(remedy_for(module))});
  }
  std::ranges::sort(found.modules, std::greater(),
                    [](const output::UnnamedModule& module) { return std::pair(module.self, module.total); });
  return found;
}

}  // namespace sampler::cli
