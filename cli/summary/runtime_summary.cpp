#include "cli/summary/runtime_summary.h"

#include <fmt/format.h>

#include <numeric>

#include "cli/log.h"
#include "cli/units.h"
#include "output/base/text.h"
#include "output/profile/amounts.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::cli {
namespace {

using output::format_share;
using output::Statistics;
using Facts = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t most_lines = 5;

std::string describe_activity(const Statistics& statistics) {
  std::string text = fmt::to_string(fmt::join(statistics.runtimes, ", "));
  std::string_view lead = "; of the time,";
  for (const auto& [activity, time] : statistics.activity_s) {
    if (time < 0.0005 * statistics.sampled_s) continue;
    text += fmt::format("{} {} {}", std::exchange(lead, ","), activity, format_share(time / statistics.sampled_s));
  }
  return text;
}

std::string describe_collections(const Statistics& statistics) {
  const auto& counts = statistics.gc_collections;
  const std::uint64_t all = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  if (all == 0) return "no collection";
  const bool is_java =
      std::ranges::all_of(statistics.runtimes, [](const std::string& name) { return name.starts_with("HotSpot"); });
  const auto names = is_java ? std::array{"young", "concurrent", "full"} : std::array{"gen0", "gen1", "gen2"};
  std::vector<std::string> parts;
  for (std::size_t generation = 0; generation < counts.size(); ++generation) {
    if (counts[generation] > 0)
      parts.push_back(fmt::format("{} {}", format_count(counts[generation], ""), names.at(generation)));
  }
  return fmt::format(
      "{} ({}), with pauses of {} in all{}", format_count(all, "collection"), fmt::join(parts, ", "),
      format_time(statistics.gc_pause_s),
      statistics.gc_longest_pause_s > 0 ? " and at most " + format_time(statistics.gc_longest_pause_s) : "");
}

}  // namespace

void note_runtimes(const unwind::RuntimeReport& report, const output::Profile& profile, Statistics& statistics) {
  for (const std::string& name : report.names) statistics.runtimes.insert(output::printable(name));
  statistics.gc_collections = report.collections;
  statistics.gc_pause_s = seconds(report.paused);
  statistics.gc_longest_pause_s = seconds(report.longest_pause);
  for (const auto& [type, count] : report.exceptions)
    statistics.exceptions[output::shortened(output::printable(type), 200)] += count;
  output::limit_exception_types(statistics);
  statistics.allocated_bytes = report.allocated_bytes;
  statistics.unheard_s = seconds(report.unheard);
  statistics.contentions = report.contentions;
  statistics.contention_s = seconds(report.contended);
  statistics.lost_runtime_events = report.lost_events;
  statistics.rejected_jit_records = report.rejected_records;
  if (report.names.empty()) return;
  for (const output::Stack& stack : profile.stacks) {
    const std::string activity(output::label_of(profile.label_sets[stack.labels], output::label::activity));
    if (!activity.empty() && activity != "none")
      statistics.activity_s[activity] += seconds(attach::Duration(stack.weight));
  }
}

std::vector<output::UnoptimisedMethod> find_unoptimised(const output::Profile& profile) {
  constexpr double hot = 0.01;
  struct Seen {
    output::UnoptimisedMethod method;
    const output::Stack* counted_in = nullptr;
    bool was_optimised = false;
  };
  std::map<std::string_view, Seen> by_name;
  std::vector<Seen*> of_functions;
  of_functions.reserve(profile.functions.size());
  for (const output::Function& function : profile.functions) {
    Seen* seen = of_functions.emplace_back(function.tier.empty() ? nullptr : &by_name[function.name]);
    if (seen == nullptr) continue;
    seen->method = {function.name, seen->method.tier == "tier0" ? "tier0" : function.tier};
    seen->was_optimised |=
        function.tier != "tier0" && function.tier != "precompiled" && function.tier != "interpreted";
  }
  if (by_name.empty()) return {};
  const auto all = static_cast<double>(std::max<output::Weight>(output::total_weight(profile), 1));
  for (const output::Stack& stack : profile.stacks) {
    const double share = static_cast<double>(stack.weight) / all;
    for (const output::Index& location : stack.locations) {
      Seen* seen = of_functions[profile.locations[location].lines.front().function];
      if (seen == nullptr || std::exchange(seen->counted_in, &stack) == &stack) continue;
      seen->method.total += share;
      if (&location == stack.locations.data()) seen->method.self += share;
    }
  }
  std::vector<output::UnoptimisedMethod> found;
  for (const auto& [name, seen] : by_name) {
    if (!seen.was_optimised && seen.method.self >= hot) found.push_back(seen.method);
  }
  std::ranges::sort(found, std::greater(), &output::UnoptimisedMethod::self);
  return found;
}

Facts describe_runtimes(const output::Summary& summary, const RuntimeDetails& details,
                        const std::string& stored_in) {
  const Statistics& statistics = summary.statistics;
  if (statistics.runtimes.empty()) return {};
  Facts facts = {{"Runtime", describe_activity(statistics)}};
  if (details.knows_collections) facts.emplace_back("GC", describe_collections(statistics));
  if (details.has_events) {
    for (auto& fact : describe_events(statistics, details.wanted, details.sites)) facts.push_back(std::move(fact));
  }
  if (!details.sites.empty() && !stored_in.empty()) {
    facts.emplace_back("", fmt::format("`sampler report --measure {} {}` shows the stacks",
                                       details.sites.begin()->first, stored_in));
  }
  std::string_view title = "Inlined";
  for (const std::string& text : details.hidden_inlining) facts.emplace_back(std::exchange(title, ""), text);
  if (!summary.unoptimised.empty()) facts.emplace_back("Slow code", "hot, and not yet optimised by the JIT:");
  for (std::size_t index = 0; index < std::min(summary.unoptimised.size(), most_lines); ++index) {
    const output::UnoptimisedMethod& method = summary.unoptimised[index];
    facts.emplace_back("", fmt::format("{:>6}  {} [{}]", format_share(method.self), method.name, method.tier));
  }
  return facts;
}

void warn_of_runtimes(const Statistics& statistics, const RuntimeDetails& details) {
  std::size_t shown = 0;
  for (const auto& [problem, remedy] : details.problems) {
    if (++shown <= most_lines || log::shows(log::Level::detail))
      log::warning(fmt::format("{}; {}", problem, remedy));
  }
  const bool has_more_events = details.wanted.wants_stacked_events();
  if (has_more_events && !details.has_events && details.problems.empty()) {
    log::warning(
        statistics.runtimes.contains("Mono")
            ? "Mono sends no events to another process, so nothing was counted; `sampler report --callers "
              "'runtime: allocation'` shows who spends time allocating, and likewise for exceptions and monitors"
            : "no events were recorded: they come only from .NET, through its diagnostics socket");
  }
  if (statistics.unheard_s > 0) {
    log::warning(fmt::format("the runtime took {} to answer, so it has sent no events or counts for that time",
                             format_time(statistics.unheard_s)));
  }
  if (statistics.lost_runtime_events > 0) {
    log::warning(fmt::format(
        "the runtime had no room for {}, so its counts may be too low, and methods may lack their tiers and "
        "lines{}",
        format_count(statistics.lost_runtime_events, "event"), has_more_events ? "; choose fewer --events" : ""));
  }
  if (statistics.rejected_jit_records > 0) {
    log::warning(fmt::format("{} of a JIT map made no sense, so some code may lack its name or its lines",
                             format_count(statistics.rejected_jit_records, "record")));
  }
}

}  // namespace sampler::cli
