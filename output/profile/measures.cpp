#include "output/profile/measures.h"

#include <fmt/format.h>

#include <algorithm>

#include "output/base/error.h"
#include "output/base/text.h"

namespace sampler::output {

std::span<const EventMeasure> event_measures() {
  static const std::vector<EventMeasure> all = {
      {{event::alloc, unit::bytes}, "alloc_samples", 1, "alloc_space"},
      {{event::exceptions, unit::count}},
      {{event::contention, unit::nanoseconds}, "contentions", 1000, "delay"},
  };
  return all;
}

const EventMeasure* event_measure_named(std::string_view name) {
  for (const EventMeasure& known : event_measures()) {
    if (known.measure.name == name) return &known;
  }
  return nullptr;
}

bool Measure::is_events() const {
  const EventMeasure* known = event_measure_named(name);
  return known != nullptr && known->measure == *this;
}

bool answers_to(const Measure& measure, std::string_view name) {
  const EventMeasure* known = event_measure_named(name);
  return measure.name == name || (known != nullptr && !known->alias.empty() && known->alias == measure.name) ||
         (name == "samples" && measure.is_time() && !measure.is_events()) ||
         (measure.is_samples() && std::ranges::count(differential_sides, name) > 0);
}

bool lacks_events(const Profile& profile) {
  return profile.measure.is_events() && profile.statistics &&
         (profile.statistics->lost_runtime_events > 0 || profile.statistics->unheard_s > 0);
}

void refuse_measure(std::string_view wanted, const std::vector<std::string_view>& present) {
  const std::string how = event_measure_named(wanted) != nullptr
                              ? fmt::format("; record a .NET program with --events {} into a .pb.gz file", wanted)
                          : wanted == "cpu" || wanted == "wall" ? fmt::format("; record with --mode {}", wanted)
                                                                : "";
  throw NoSuchMeasure(fmt::format("the profile has no data for --measure {}", printable(wanted)),
                      fmt::format("it has data for: {}{}", fmt::join(present, ", "), how));
}

Profile as_whole(Profile events, const Profile& profile) {
  events.started = profile.started;
  events.duration = profile.duration;
  events.statistics = profile.statistics;
  events.host = profile.host;
  events.filters = profile.filters;
  return events;
}

Profile with_measure(Profile profile, std::string_view name) {
  std::vector<Profile> others = std::move(profile.events);
  profile.events.clear();
  if (answers_to(profile.measure, name)) return profile;
  std::vector<std::string_view> present = {profile.measure.name};
  for (Profile& events : others) {
    if (events.measure.name == name) return as_whole(std::move(events), profile);
    present.push_back(events.measure.name);
  }
  refuse_measure(name, present);
}

}  // namespace sampler::output
