#include "cli/recorder/unnamed_modules.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "cli/module_advice.h"
#include "cli/units.h"
#include "output/text.h"

namespace sampler::cli {

UnnamedCode find_unnamed_code(const StackCounts& counts, const FrameNames& names, const symbols::ModuleSet& modules,
                              bool no_symbols) {
  std::unordered_set<unwind::Frame, unwind::FrameHash> unnamed;
  std::map<symbols::ModuleId, output::UnnamedModule> by_module;
  double all = 0;
  for (const StackCounts::Tally& tally : counts.tallies()) {
    const double time = seconds(tally.time);
    all += time;
    std::set<symbols::ModuleId> in_stack;
    bool has_leaf = false;
    for (auto node = tally.leaf; node >= StackCounts::root_count && !tally.is_empty();
         node = counts.nodes()[node].caller) {
      const unwind::Frame& frame = counts.nodes()[node].frame;
      const bool is_leaf = frame.code < marker_code && !std::exchange(has_leaf, true);
      if (names.of(frame).is_named) continue;
      unnamed.insert(frame);
      const symbols::ModuleId module = frame.code == symbols::jit_code ? symbols::anonymous_code : frame.code;
      if (is_leaf) by_module[module].self += time;
      if (in_stack.insert(module).second) by_module[module].total += time;
    }
  }

  UnnamedCode found = {unnamed.size(), {}};
  if (no_symbols || all <= 0) return found;
  for (const auto& [id, times] : by_module) {
    symbols::Module& module = modules[id];
    found.modules.push_back(
        {id == symbols::anonymous_code ? symbols::anonymous_name : output::printable(module.path()),
         module.build_id(), times.self / all, times.total / all, output::printable(advice_for(module)),
         module.is_runtime});
  }
  std::ranges::sort(found.modules, std::greater(),
                    [](const output::UnnamedModule& module) { return std::pair(module.self, module.total); });
  return found;
}

}  // namespace sampler::cli
