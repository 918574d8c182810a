#include "cli/summary/refusals.h"

#include <fmt/format.h>

#include "cli/log.h"
#include "cli/units.h"
#include "output/base/text.h"

namespace sampler::cli {

void warn_of_refusals(const attach::Refusals& refusals) {
  const auto name_of = [](const attach::Refusals::Refusal& refusal) {
    return refusal.id == 0 ? refusal.name : fmt::format("{} ({})", output::printable(refusal.name), refusal.id);
  };
  if (refusals.count > 1) {
    std::vector<std::string> names(refusals.named.size());
    std::ranges::transform(refusals.named, names.begin(), name_of);
    if (refusals.count > names.size()) names.push_back(fmt::format("and {} more", refusals.count - names.size()));
    log::warning(
        fmt::format("{} were not sampled: {}", format_count(refusals.count, "process"), fmt::join(names, ", ")));
  }
  // Hundreds may have the same cause, and each cause has its own remedy.
  std::vector<std::string_view> remedies;
  for (const attach::Refusals::Refusal& refusal : refusals.named) {
    if (std::ranges::count(remedies, refusal.error.remedy()) > 0) continue;
    remedies.emplace_back(refusal.error.remedy());
    log::warning(fmt::format("{} was not sampled: {}; {}", refusal.is_child ? "a child" : name_of(refusal),
                             refusal.error.what(), refusal.error.remedy()));
  }
}

}  // namespace sampler::cli
