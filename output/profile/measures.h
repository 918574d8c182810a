#pragma once

#include <array>
#include <span>

#include "output/profile/profile.h"

// The measures of a profile that has several.
namespace sampler::output {

struct EventMeasure {
  Measure measure;
  std::string_view count_name;  // of the pprof column that counts the events; empty if they are the weight
  Weight period = 1;
  std::string_view alias;  // what Go's profiles call it
};

// In the order in which a profile keeps them.
std::span<const EventMeasure> event_measures();
// Null if there is none.
const EventMeasure* event_measure_named(std::string_view name);

// What --measure calls the two counts of a differential folded file.
constexpr std::array<std::string_view, 2> differential_sides = {"base", "new"};

// Whether it is what --measure asks for with that name.
bool answers_to(const Measure& measure, std::string_view name);

// Throws NoSuchMeasure, which says how to get what is `wanted`.
[[noreturn]] void refuse_measure(std::string_view wanted, const std::vector<std::string_view>& present);

// A profile of that measure alone. Throws Error if it has none such.
Profile with_measure(Profile profile, std::string_view name);
// The same for one of its `events`.
Profile as_whole(Profile events, const Profile& profile);

// Whether it is of events, and its runtime dropped some or was late to send any.
bool lacks_events(const Profile& profile);
constexpr const char* lacking_events_text = "some of the runtime's events are missing, so amounts may be too low";

}  // namespace sampler::output
