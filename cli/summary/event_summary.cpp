#include "cli/summary/event_summary.h"

#include <fmt/format.h>

#include "output/base/text.h"
#include "output/profile/amounts.h"
#include "output/query/own_code.h"
#include "symbols/clr/managed_names.h"

namespace sampler::cli {
namespace {

using EventFacts = std::vector<std::pair<std::string, std::string>>;
using RankedSites = std::multimap<double, const EventSite*, std::greater<>>;

constexpr std::size_t most_event_lines = 5;

RankedSites heaviest_first(const EventSites& sites, const std::string& measure) {
  RankedSites ranked;
  if (const auto found = sites.find(measure); found != sites.end()) {
    for (const auto& [site, weight] : found->second) ranked.emplace(weight, &site);
  }
  return ranked;
}

void add_site_lines(const RankedSites& sites, double all, EventFacts& facts) {
  std::size_t lines = 0;
  for (const auto& [weight, site] : sites) {
    if (lines++ == most_event_lines || weight < 0.01 * all) return;
    facts.emplace_back("", fmt::format("{:>6}  {}{}{}{}{}", output::format_share(weight / std::max(all, weight)),
                                       output::shortened(site->type, 100), site->type.empty() ? "" : " in ",
                                       output::shortened(site->function, 100),
                                       site->holder.empty() ? "" : ", held by ", site->holder));
  }
}

void add_exceptions(const output::Statistics& statistics, const RankedSites& sites, EventFacts& facts) {
  std::multimap<std::uint64_t, std::string_view, std::greater<>> by_count;
  for (const auto& [type, count] : statistics.exceptions) by_count.emplace(count, type);
  if (by_count.empty()) facts.emplace_back("Thrown", "no exception");
  std::size_t lines = 0;
  for (const auto& [count, type] : by_count) {
    if (lines == most_event_lines) {
      facts.emplace_back(
          "", fmt::format("and {}; --stats has them", output::format_count(by_count.size() - lines, "more type")));
      return;
    }
    const std::string shown = symbols::display_type(type);
    const auto first = std::ranges::find_if(sites, [&](const auto& site) { return site.second->type == shown; });
    const std::string where =
        first == sites.end()
            ? ""
            : fmt::format(", {} in {}", output::format_count(static_cast<std::uint64_t>(first->first), ""),
                          output::shortened(first->second->function, 100));
    facts.emplace_back(lines++ == 0 ? "Thrown" : "",
                       fmt::format("{} {}{}", output::format_count(count, ""), type, where));
  }
}

}  // namespace

EventSites find_event_sites(const output::Profile& profile) {
  EventSites sites;
  for (const output::Profile& events : profile.events) {
    std::vector<const std::string*> own(events.locations.size());
    for (std::size_t index = 0; index < own.size(); ++index) {
      const output::Location& location = events.locations[index];
      const output::Function& function = events.functions[location.lines.front().function];
      if (output::is_own_code(events, location, function)) own[index] = &function.name;
    }
    for (const output::Stack& stack : events.stacks) {
      const auto first =
          std::ranges::find_if(stack.locations, [&](output::Index at) { return own[at] != nullptr; });
      const output::Location& leaf = events.locations[stack.locations.front()];
      const output::Labels& labels = events.label_sets[stack.labels];
      sites[events.measure.name]
           [{first != stack.locations.end() ? *own[*first] : events.functions[leaf.lines.front().function].name,
             std::string(output::label_of(labels, output::label::type)),
             std::string(output::label_of(labels, output::label::holder))}] += static_cast<double>(stack.weight);
    }
  }
  return sites;
}

void add_event_sites(EventSites& sum, const EventSites& more) {
  constexpr std::ptrdiff_t most_sites = 1000;
  for (const auto& [measure, sites] : more) {
    for (const auto& [site, weight] : sites) sum[measure][site] += weight;
    const RankedSites ranked = heaviest_first(sum, measure);
    if (std::ssize(ranked) <= most_sites) continue;
    const double too_light = std::next(ranked.begin(), most_sites)->first;
    std::erase_if(sum[measure], [&](const auto& entry) { return entry.second <= too_light; });
  }
}

EventFacts describe_events(const output::Statistics& statistics, const unwind::RuntimeOptions& wanted,
                           const EventSites& sites) {
  EventFacts facts;
  if (wanted.allocations) {
    const auto bytes = static_cast<double>(statistics.allocated_bytes);
    const output::Measure size = {output::event::alloc, output::unit::bytes};
    facts.emplace_back("Allocated",
                       fmt::format("{}, or {} a second", output::format_weight(size, bytes),
                                   output::format_weight(size, bytes / std::max(statistics.duration_s, 1e-3))));
    add_site_lines(heaviest_first(sites, output::event::alloc), bytes, facts);
  }
  if (wanted.exceptions) add_exceptions(statistics, heaviest_first(sites, output::event::exceptions), facts);
  if (wanted.contention) {
    facts.emplace_back(
        "Locks", fmt::format("{} for a monitor, {} in all", output::format_count(statistics.contentions, "wait"),
                             output::format_time(statistics.contention_s)));
    add_site_lines(heaviest_first(sites, output::event::contention), statistics.contention_s * 1e9, facts);
  }
  return facts;
}

}  // namespace sampler::cli
