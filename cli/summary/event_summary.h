#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/profile/profile.h"
#include "output/query/pattern.h"
#include "unwind/runtimes/options.h"

// What the summary says of allocations, exceptions and waits for locks.
namespace sampler::cli {

struct EventSite {
  std::string function;  // the innermost of the program's own, if there is one
  std::string type;
  std::string holder;

  auto operator<=>(const EventSite&) const = default;
};

struct EventsOfMeasure {
  std::map<EventSite, double> sites;  // with their weights
  std::map<std::string, double> types;
  double weight = 0;
  std::uint64_t count = 0;
};

// By the name of the measure. Unlike the statistics, which are of whole processes, these are what a profile holds.
using EventSites = std::map<std::string, EventsOfMeasure>;

EventSites find_event_sites(const output::Profile& profile, const std::vector<output::Pattern>& claims);
// Only the heaviest are kept.
void add_event_sites(EventSites& sum, const EventSites& more);

// Titles and their texts.
std::vector<std::pair<std::string, std::string>> describe_events(const output::Statistics& statistics,
                                                                 const unwind::RuntimeOptions& wanted,
                                                                 EventSites sites);

}  // namespace sampler::cli
