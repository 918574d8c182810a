#include "output/formats/firefox_markers.h"

#include "output/base/text.h"

namespace sampler::output::firefox {

std::string_view Markers::schemas() {
  return R"([{"name":"Spike","display":["marker-chart","marker-table","timeline-overview"],)"
         R"("description":"The thread did something that it does not usually do.",)"
         R"("chartLabel":"{marker.data.function}","tableLabel":"{marker.data.function}","fields":[)"
         R"({"key":"function","label":"Function","format":"string"},)"
         R"({"key":"wait","label":"Wait","format":"string"},)"
         R"({"key":"excess","label":"Beyond the usual","format":"duration"}]},)"
         R"({"name":"Span","display":["marker-chart","marker-table","timeline-overview"],"fields":[]}])";
}

void Markers::add(Index name, const Span& span, Index category, std::string_view data) {
  constexpr int interval_phase = 1;
  rows_.add(name, in_milliseconds(span.start), in_milliseconds(span.end), interval_phase, category, data);
}

void Markers::add_spike(const Spike& spike, SharedTables& tables) {
  add(tables.add_string(fmt::format("Spike: {}", name_of(spike.kind))), spike, spike_category,
      fmt::format(R"({{"type":"Spike","function":{}{},"excess":{}}})", json_string(spike.name),
                  spike.wait.empty() ? "" : R"(,"wait":)" + json_string(spike.wait),
                  in_milliseconds(spike.excess)));
}

void Markers::add_shared_events(const Profile& profile, SharedTables& tables) {
  constexpr std::string_view data = R"({"type":"Span"})";
  for (const Span& collection : find_collections(profile))
    add(tables.add_string("Garbage collection"), collection, collector_category, data);
  const std::vector<Span>& recorded = profile.timeline->recorded;
  for (std::size_t index = 1; index < recorded.size(); ++index) {
    const Span gap = {recorded[index - 1].end, recorded[index].start};
    if (gap.length() > 0) add(tables.add_string("Not recorded"), gap, other_category, data);
  }
}

}  // namespace sampler::output::firefox
