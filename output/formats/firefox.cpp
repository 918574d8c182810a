#include "output/formats/firefox.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "output/base/text.h"
#include "output/formats/firefox_markers.h"
#include "output/formats/firefox_samples.h"
#include "output/profile/amounts.h"
#include "output/profile/processes.h"
#include "output/query/time_range.h"

namespace sampler::output::firefox {
namespace {

// The first in which threads share their tables. The viewer upgrades it, and Perfetto reads no stacks from 66 on.
constexpr int processed_version = 60;
constexpr std::size_t tracks_in_view = 15;  // as many as the viewer would choose

struct Track {
  Labels labels;
  ProcessList::Process process;
  ThreadSamples samples;
  Markers markers;
};

// The threads that ran most come first. The viewer needs at least one track.
std::vector<Track> make_tracks(const Profile& profile, SharedTables& tables) {
  const Threads threads(profile);
  std::vector<Track> tracks;
  const ProcessList processes(profile);
  for (ThreadSamples& samples : samples_of(profile, threads, tables)) {
    const Index labels = threads.all()[tracks.size()].labels;
    tracks.push_back({profile.label_sets[labels], processes.of(labels), std::move(samples)});
  }
  for (const Spike& spike : profile.measure.is_events() ? std::vector<Spike>() : find_spikes(profile)) {
    for (const Index thread : spike.threads) tracks[thread].markers.add_spike(spike, tables);
  }
  std::ranges::stable_sort(tracks, std::greater(), [](const Track& track) { return track.samples.running; });

  Track events = {{{label::thread, "[events]"}}, {0, "sampler"}, no_samples(profile)};
  events.markers.add_shared_events(profile, tables);
  if (tracks.empty() || !events.markers.empty()) tracks.push_back(std::move(events));
  return tracks;
}

std::string facts_of(const Profile& profile) {
  const Nanoseconds grain = profile.timeline->grain;
  std::vector<std::string> entries;
  for (const auto& [name, value] :
       {std::pair("Size", describe_size(profile)),
        {"Host", profile.host},
        {"Filters", profile.filters},
        {"Times are only as fine as", grain > 0 ? format_time(in_seconds(grain)) : ""}}) {
    if (value.empty()) continue;
    entries.push_back(fmt::format(R"({{"label":"{}","format":"string","value":{}}})", name, json_string(value)));
  }
  return fmt::format(R"([{{"label":"sampler","entries":[{}]}}])", fmt::join(entries, ","));
}

std::string meta_of(const Profile& profile, const std::vector<Track>& tracks) {
  std::vector<std::string> kinds(categories.size());
  std::ranges::transform(categories, kinds.begin(), [](const Category& each) {
    return fmt::format(R"({{"name":"{}","color":"{}","subcategories":["Other"]}})", each.name, each.colour);
  });
  // The viewer drops samples that are not before the end.
  Span range = profile.timeline->extent();
  std::vector<std::size_t> in_view;
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    range.end = std::max(range.end, tracks[index].samples.end + 1);
    if (index < tracks_in_view || !tracks[index].markers.empty()) in_view.push_back(index);
  }
  const std::string& process = tracks.front().process.title;
  return fmt::format(
      R"({{"preprocessedProfileVersion":{},"version":33,"product":{},"importedFrom":"sampler","processType":0,)"
      R"("startTime":{},"profilingStartTime":{},"profilingEndTime":{},"interval":{},"stackwalk":1,)"
      R"("sampleUnits":{{"time":"ms","eventDelay":"ms","threadCPUDelta":"µs"}},"symbolicated":true,)"
      R"("symbolicationNotSupported":true,"usesOnlyOneStackType":true,"sourceCodeIsNotOnSearchfox":true,)"
      R"("keepProfileThreadOrder":true,"initialSelectedThreads":[0],"initialVisibleThreads":[{}],)"
      R"("categories":[{}],"markerSchema":{},"extra":{}}})",
      processed_version, json_string(process.empty() ? "sampler" : process),
      in_milliseconds(profile.started.count()), in_milliseconds(range.start), in_milliseconds(range.end),
      profile.measure.is_time() ? in_milliseconds(profile.period) : 1, fmt::join(in_view, ","),
      fmt::join(kinds, ","), Markers::schemas(), facts_of(profile));
}

// 0 if there is none.
std::uint32_t id_in(const Labels& labels, std::string_view key) {
  const std::string_view text = label_of(labels, key);
  std::uint32_t id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id);
  return id;
}

// Perfetto tells threads apart by their ids alone. A track that has no id of its own gets one that is too high to
// pass for real.
void append_tracks(std::string& json, std::vector<Track> tracks) {
  constexpr std::uint32_t no_process = 2'000'000'000;
  std::uint32_t spare_id = no_process;
  std::set<std::uint32_t> ids = {0};
  for (Track& track : tracks) {
    const std::uint32_t process = track.process.id != 0 ? id_in(track.labels, label::process_id) : 0;
    const std::uint32_t thread = id_in(track.labels, label::thread_id);
    const bool has_id = ids.insert(thread).second;
    const std::string name(label_of(track.labels, label::thread));
    json += fmt::format(
        R"({}{{"name":{},"tid":{},"processName":{},"pid":"{}","isMainThread":{},"processType":"default",)"
        R"("processStartupTime":0,"processShutdownTime":null,"registerTime":0,"unregisterTime":null,)"
        R"("pausedRanges":[],"showMarkersInTimeline":{},"markers":{},"samples":{}}})",
        &track == tracks.data() ? "" : ",",
        json_string(has_id && !name.empty() ? name : thread_title(track.labels)), has_id ? thread : ++spare_id,
        json_string(track.process.title), process != 0 ? process : no_process, has_id && thread == process,
        !track.markers.empty(), track.markers.json(), std::exchange(track.samples.table, {}));
    limit::check_output(json.size());
  }
}

}  // namespace
}  // namespace sampler::output::firefox

namespace sampler::output {

std::string write_firefox(const Profile& profile) {
  require_timeline(profile, "the firefox format");
  firefox::SharedTables tables(profile);
  std::vector<firefox::Track> tracks = firefox::make_tracks(profile, tables);
  // Perfetto knows the format by its first key.
  std::string json =
      fmt::format(R"({{"meta":{},{},"threads":[)", firefox::meta_of(profile, tracks), tables.members());
  firefox::append_tracks(json, std::move(tracks));
  json += "]}\n";
  return json;
}

}  // namespace sampler::output
