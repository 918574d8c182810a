#include "cli/naming/unnamed_modules.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "cli/naming/module_advice.h"
#include "cli/units.h"
#include "output/base/text.h"

namespace sampler::cli {

UnnamedCode find_unnamed_code(const Totals& totals, const FrameNames& names, bool no_symbols) {
  std::unordered_set<unwind::Frame, unwind::FrameHash> unnamed;
  std::map<symbols::ModuleId, output::UnnamedModule> by_module;
  double all = 0;
  for (const Totals::Row& row : totals.rows()) {
    const double time = seconds(row.values.time);
    all += time;
    std::set<symbols::ModuleId> in_stack;
    bool has_leaf = false;
    for (const unwind::Frame& frame : totals.stacks().frames_of(row.stack)) {
      const bool is_leaf = frame.code != kernel_code && !std::exchange(has_leaf, true);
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
    const double self = times.self / all;
    const double total = times.total / all;
    if (id == symbols::anonymous_code) {
      found.modules.push_back({symbols::anonymous_name, "", self, total, advice_for_anonymous_code});
      continue;
    }
    symbols::ModuleNames& module = *names.module(id);
    found.modules.push_back({output::printable(module.path()), module.build_id(), self, total,
                             output::printable(advice_for(module)), module.kind() == symbols::CodeKind::runtime});
  }
  std::ranges::sort(found.modules, std::greater(),
                    [](const output::UnnamedModule& module) { return std::pair(module.self, module.total); });
  return found;
}

}  // namespace sampler::cli
