#include "cli/summary/event_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "output/profile/amounts.h"
#include "output/profile/short_names.h"
#include "output/query/own_code.h"

namespace sampler::cli {
namespace {

using EventFacts = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t most_event_lines = 5;

template <typename Key>
std::multimap<double, const Key*, std::greater<>> heaviest_first(const std::map<Key, double>& weights) {
  std::multimap<double, const Key*, std::greater<>> ranked;
  for (const auto& [key, weight] : weights) ranked.emplace(weight, &key);
  return ranked;
}

template <typename Key>
void add_heaviest(std::map<Key, double>& sum, const std::map<Key, double>& more) {
  constexpr std::ptrdiff_t most_kept = 1000;
  for (const auto& [key, weight] : more) sum[key] += weight;
  if (std::ssize(sum) <= most_kept) return;
  const auto ranked = heaviest_first(sum);
  const double too_light = std::next(ranked.begin(), most_kept)->first;
  std::erase_if(sum, [&](const auto& entry) { return entry.second <= too_light; });
}

void add_site_lines(const EventsOfMeasure& events, EventFacts& facts) {
  std::size_t lines = 0;
  for (const auto& [weight, site] : heaviest_first(events.sites)) {
    if (lines++ == most_event_lines || weight <= 0.01 * events.weight) return;
    facts.emplace_back(
        "", fmt::format("{:>6}  {}{}in {}{}{}", output::format_share(weight / events.weight),
                        output::fit_name(site->type), site->type.empty() ? "" : " ",
                        output::fit_name(site->function), site->holder.empty() ? "" : ", held by ", site->holder));
  }
}

void add_exceptions(const EventsOfMeasure& events, EventFacts& facts) {
  const auto count_text = [](double count) { return output::format_count(static_cast<std::uint64_t>(count), ""); };
  const auto sites = heaviest_first(events.sites);
  if (events.types.empty()) facts.emplace_back("Thrown", "no exception");
  std::size_t lines = 0;
  for (const auto& of_type : heaviest_first(events.types)) {
    if (lines == most_event_lines) {
      facts.emplace_back("", "and " + output::format_count(events.types.size() - lines, "more type"));
      return;
    }
    const std::string& type = *of_type.second;
    const auto first = std::ranges::find_if(sites, [&](const auto& site) { return site.second->type == type; });
    const std::string where = first == sites.end() ? ""
                                                   : fmt::format(", {} in {}", count_text(first->first),
                                                                 output::fit_name(first->second->function));
    facts.emplace_back(lines++ == 0 ? "Thrown" : "",
                       fmt::format("{} {}{}", count_text(of_type.first), output::fit_name(type), where));
  }
}

}  // namespace

EventSites find_event_sites(const output::Profile& profile, const std::vector<output::Pattern>& claims) {
  EventSites sites;
  for (const output::Profile& events : profile.events) {
    const output::OwnCode own(events, claims);
    for (const output::Stack& stack : events.stacks) {
      const std::optional<output::OwnCode::Frame> first = own.innermost(stack);
      const output::Location& leaf = events.locations[stack.locations.front()];
      const output::Labels& labels = events.label_sets[stack.labels];
      const EventSite site = {events.functions[(first ? *first->line : leaf.lines.front()).function].name,
                              std::string(output::label_of(labels, output::label::type)),
                              std::string(output::label_of(labels, output::label::holder))};
      const auto weight = static_cast<double>(stack.weight);
      EventsOfMeasure& sum = sites[events.measure.name];
      sum.sites[site] += weight;
      sum.types[site.type] += weight;
      sum.weight += weight;
      sum.count += stack.samples;
    }
  }
  return sites;
}

void add_event_sites(EventSites& sum, const EventSites& more) {
  for (const auto& [measure, events] : more) {
    add_heaviest(sum[measure].sites, events.sites);
    add_heaviest(sum[measure].types, events.types);
    sum[measure].weight += events.weight;
    sum[measure].count += events.count;
  }
}

EventFacts describe_events(const output::Statistics& statistics, const unwind::RuntimeOptions& wanted,
                           EventSites sites) {
  EventFacts facts;
  if (wanted.allocations) {
    const EventsOfMeasure& events = sites[output::event::alloc];
    const output::Measure size = {output::event::alloc, output::unit::bytes};
    facts.emplace_back("Allocated", fmt::format("{}, or {} a second", output::format_weight(size, events.weight),
                                                output::format_weight(
                                                    size, events.weight / std::max(statistics.duration_s, 1e-3))));
    add_site_lines(events, facts);
  }
  if (wanted.exceptions) add_exceptions(sites[output::event::exceptions], facts);
  if (wanted.contention) {
    const EventsOfMeasure& events = sites[output::event::contention];
    facts.emplace_back("Locks", fmt::format("{}, {} in all", output::format_count(events.count, "wait"),
                                            output::format_time(events.weight / 1e9)));
    add_site_lines(events, facts);
  }
  return facts;
}

}  // namespace sampler::cli
