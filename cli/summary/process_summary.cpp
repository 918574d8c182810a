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

// A build runs its compiler a thousand times, and a server has dozens of workers. So many processes of one title
// share a row, which has no id.
std::vector<BusyProcess> rows_of(const output::Summary& summary, const SummaryDetails& details) {
  constexpr std::size_t fewest_to_join = 5;
  const double running_s = summary.statistics.user_s + summary.statistics.system_s;
  std::vector<BusyProcess> rows = summary.busiest_processes;
  for (const auto& [title, all] : details.by_title) {
    const auto has_title = [&wanted = title](const BusyProcess& row) {
      return row.title == wanted && row.pid != 0;
    };
    const auto remembered = static_cast<std::size_t>(std::ranges::count_if(details.process_times, has_title));
    if (std::max(all.processes, remembered) < fewest_to_join) continue;
    std::string count = all.processes > 0 ? format_count(all.processes, "process") : "several processes";
    if (const auto busiest = std::ranges::find_if(rows, has_title);
        busiest != rows.end() && 2 * busiest->time_s > all.time_s)
      count += fmt::format(", mostly {}", busiest->pid);
    std::erase_if(rows, has_title);
    rows.push_back({0, fmt::format("{} ({})", title, count), all.time_s / std::max(running_s, all.time_s),
                    all.time_s, all.system_s});
  }
  keep_busiest(rows, rows.size());
  return rows;
}

}  // namespace

void note_processes(const output::Profile& profile, output::Summary& summary, SummaryDetails& details) {
  const output::ProcessList processes(profile);
  std::vector<output::CoreUse> uses(processes.all().size());
  for (const output::Stack& stack : profile.stacks) uses[processes.index_of(stack.labels)].add(profile, stack);
  details.process_times.clear();
  details.by_title.clear();
  for (std::size_t index = 0; index < uses.size(); ++index) {
    const output::ProcessList::Process& process = processes.all()[index];
    details.process_times.push_back({process.id, process.title, 0, output::in_seconds(uses[index].running()),
                                     output::in_seconds(uses[index].kernel)});
    const BusyProcess& added = details.process_times.back();
    TitleTimes& sum = details.by_title[process.title];
    sum = {sum.processes + (added.time_s > 0 ? 1 : 0), sum.time_s + added.time_s, sum.system_s + added.system_s};
  }
  list_processes(summary, details);
  details.process_times.shrink_to_fit();
}

void add_processes(output::Summary& total, SummaryDetails& total_details, const SummaryDetails& details) {
  std::vector<BusyProcess>& times = total_details.process_times;
  times.insert(times.end(), details.process_times.begin(), details.process_times.end());
  times = join_processes(times, true);
  const bool is_first = total_details.by_title.empty();
  for (const auto& [title, more] : details.by_title) {
    if (total_details.by_title.size() >= most_remembered_processes && !is_first &&
        !total_details.by_title.contains(title))
      continue;
    TitleTimes& sum = total_details.by_title[title];
    sum = {sum.time_s > 0 ? 0 : more.processes, sum.time_s + more.time_s, sum.system_s + more.system_s};
  }
  list_processes(total, total_details);
}

void print_processes(const output::Summary& summary, const SummaryDetails& details) {
  if (summary.busiest_processes.size() < 2) return;
  const std::vector<BusyProcess> processes = rows_of(summary, details);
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
