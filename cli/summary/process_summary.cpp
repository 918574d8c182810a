#include "cli/summary/process_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/log.h"
#include "cli/summary/facts.h"
#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/core_use.h"
#include "output/profile/processes.h"

namespace sampler::cli {
namespace {

using output::BusyProcess;

// Processes may come and go for days.
constexpr std::size_t most_remembered_processes = 1000;
constexpr std::size_t most_listed_processes = 100;

void keep_busiest(std::vector<BusyProcess>& processes, std::size_t most) {
  std::erase_if(processes, [](const BusyProcess& process) { return process.time_s <= 0; });
  std::stable_sort(processes.begin(), processes.end(),
                   [](const BusyProcess& a, const BusyProcess& b) { return a.time_s > b.time_s; });
  processes.resize(std::min(processes.size(), most));
}

// Rows become one if they have the same id and, if `by_title` or there is no id, title. The first's title stays.
std::vector<BusyProcess> join_processes(const std::vector<BusyProcess>& rows, bool by_title) {
  std::map<std::pair<std::int64_t, std::string_view>, std::size_t> places;
  std::vector<BusyProcess> sums;
  for (const BusyProcess& row : rows) {
    const std::string_view title = by_title || row.pid == 0 ? std::string_view(row.title) : std::string_view();
    const auto [place, is_new] = places.try_emplace({row.pid, title}, sums.size());
    BusyProcess& sum = is_new ? sums.emplace_back(BusyProcess{row.pid, row.title}) : sums[place->second];
    sum.time_s += row.time_s;
    sum.system_s += row.system_s;
  }
  return sums;
}

void list_processes(output::Summary& summary, SummaryDetails& details) {
  keep_busiest(details.process_times, most_remembered_processes);
  summary.busiest_processes = join_processes(details.process_times, false);
  keep_busiest(summary.busiest_processes, most_listed_processes);
  const double running_s = summary.statistics.user_s + summary.statistics.system_s;
  for (BusyProcess& process : summary.busiest_processes)
    process.share = process.time_s / std::max(running_s, process.time_s);

  const attach::Refusals& refusals = details.sampling.refusals;
  summary.statistics.refused_processes = refusals.count;
  summary.refused.clear();
  for (const attach::Refusals::Refusal& refusal : refusals.named) {
    summary.refused.push_back({refusal.id, output::printable(refusal.name), output::printable(refusal.error.what()),
                               output::printable(refusal.error.remedy())});
  }
}

}  // namespace

void note_processes(const output::Profile& profile, output::Summary& summary, SummaryDetails& details) {
  const output::ProcessList processes(profile);
  std::vector<output::CoreUse> uses(processes.all().size());
  for (const output::Stack& stack : profile.stacks) uses[processes.index_of(stack.labels)].add(profile, stack);
  details.process_times.clear();
  for (std::size_t index = 0; index < uses.size(); ++index) {
    const output::ProcessList::Process& process = processes.all()[index];
    details.process_times.push_back({process.id, process.title, 0, output::in_seconds(uses[index].running()),
                                     output::in_seconds(uses[index].kernel)});
  }
  list_processes(summary, details);
  details.process_times.shrink_to_fit();
}

void add_processes(output::Summary& total, SummaryDetails& total_details, const SummaryDetails& details) {
  std::vector<BusyProcess>& times = total_details.process_times;
  times.insert(times.end(), details.process_times.begin(), details.process_times.end());
  times = join_processes(times, true);
  list_processes(total, total_details);
}

void print_processes(const output::Summary& summary) {
  const std::vector<BusyProcess>& processes = summary.busiest_processes;
  if (processes.size() < 2) return;
  const bool is_verbose = log::shows(log::Level::detail);
  std::size_t shown = std::min<std::size_t>(processes.size(), is_verbose ? 32 : 10);
  // A shell script leaves dozens that hardly ran.
  while (shown > 3 && !is_verbose && processes[shown - 1].share < 0.005) --shown;
  const double duration_s = summary.statistics.duration_s;
  log::info("  share     CPU  kernel  process");
  for (std::size_t index = 0; index < shown; ++index) {
    const BusyProcess& process = processes[index];
    print_row(fmt::format(
        "{:>7} {:>6.0f}% {:>7}  {}", percent(process.share), duration_s > 0 ? 100 * process.time_s / duration_s : 0,
        process.system_s > 0 ? percent(process.system_s, process.time_s) : "-",
        output::title_with_id(process.title.empty() ? output::marker::unnamed : process.title, process.pid)));
  }
  if (shown < processes.size()) print_row(fmt::format("{:25}`sampler report --by pid` lists the others", ""));
  log::info("");
}

}  // namespace sampler::cli
