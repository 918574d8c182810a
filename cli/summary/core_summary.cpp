#include "cli/summary/core_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/summary/facts.h"
#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/core_use.h"
#include "output/profile/frames.h"

namespace sampler::cli {
namespace {

using CgroupEntry = std::pair<std::string, attach::Throttling>;

std::vector<CgroupEntry> most_throttled_first(const attach::SamplingStats& sampling) {
  std::vector<CgroupEntry> cgroups(sampling.throttling.begin(), sampling.throttling.end());
  std::stable_sort(cgroups.begin(), cgroups.end(),
                   [](const CgroupEntry& a, const CgroupEntry& b) { return a.second.time > b.second.time; });
  return cgroups;
}

void print_cpu(const output::Statistics& statistics, const SummaryDetails& details) {
  constexpr double large_share = 0.2;
  const double running_s = statistics.user_s + statistics.system_s;
  // That engine cannot tell the two apart.
  if (running_s <= 0 || statistics.engine == "suspend") return;
  print_fact("CPU", fmt::format("{}: {} user, {} kernel", format_time(running_s),
                                percent(statistics.user_s, running_s), percent(statistics.system_s, running_s)));
  if (details.sampling.kernel_time_unseen && statistics.system_s >= 0.02 * running_s) {
    print_fact("", "[kernel] has no callers where no stop could sample it; run as root to see them");
  } else if (statistics.mode == "cpu" && statistics.system_s >= large_share * running_s &&
             !details.has_kernel_frames && !details.sampling.kernel_frames_problem) {
    print_fact("", "pass --kernel, as root, to see the kernel's functions");
  }
}

void print_queued(const output::Statistics& statistics) {
  const double ready_s = statistics.queued_s + statistics.user_s + statistics.system_s;
  // A thread that does next to nothing spends much of that on being woken.
  if (statistics.queued_s < 0.1 * ready_s || statistics.queued_s < std::max(0.02 * statistics.duration_s, 0.01))
    return;
  print_fact("Queued", fmt::format("{} waiting for a core, {} of the time that threads were ready to run",
                                   format_time(statistics.queued_s), percent(statistics.queued_s, ready_s)));
}

void print_throttled(const attach::SamplingStats& sampling) {
  constexpr std::size_t most_shown = 5;
  std::vector<CgroupEntry> cgroups = most_throttled_first(sampling);
  std::erase_if(cgroups, [](const CgroupEntry& entry) { return entry.second.throttled_periods == 0; });
  for (std::size_t index = 0; index < std::min(cgroups.size(), most_shown); ++index) {
    const auto& [path, throttling] = cgroups[index];
    print_fact(index == 0 ? "Throttled" : "",
               fmt::format("cgroup {} used up its quota of {:.3g} {} in {} of {}, and was held back for {}",
                           output::printable(path), throttling.cores, throttling.cores == 1 ? "core" : "cores",
                           format_count(throttling.throttled_periods, ""),
                           format_count(throttling.periods, "period"), format_time(seconds(throttling.time))));
  }
  if (cgroups.size() > most_shown)
    print_fact("", "and " + format_count(cgroups.size() - most_shown, "more cgroup"));
}

}  // namespace

void note_core_use(const output::Profile& profile, output::Statistics& statistics, SummaryDetails& details) {
  output::CoreUse use;
  for (const output::Stack& stack : profile.stacks) use.add(profile, stack);
  statistics.user_s = output::in_seconds(use.user);
  statistics.system_s = output::in_seconds(use.kernel);
  details.has_kernel_frames = std::ranges::any_of(profile.locations, [&](const output::Location& location) {
    const output::Function& function = profile.functions[location.lines.front().function];
    return kind_of(profile, location, function) == output::CodeKind::kernel &&
           function.name != output::marker::kernel;
  });
}

void print_core_use(const output::Statistics& statistics, const SummaryDetails& details) {
  print_cpu(statistics, details);
  print_queued(statistics);
  print_throttled(details.sampling);
}

void limit_throttled_cgroups(attach::SamplingStats& sampling) {
  constexpr std::size_t most_cgroups = 1000;
  if (sampling.throttling.size() <= most_cgroups) return;
  std::vector<CgroupEntry> cgroups = most_throttled_first(sampling);
  cgroups.resize(most_cgroups);
  sampling.throttling = {cgroups.begin(), cgroups.end()};
}

}  // namespace sampler::cli
