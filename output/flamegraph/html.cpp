#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "output/flamegraph/columns.h"
#include "output/flamegraph/graph.h"
#include "output/flamegraph/page.h"
#include "output/profile/measures.h"
#include "output/profile/processes.h"
#include "output/timeline/spikes.h"

namespace sampler::output {
namespace {

// The busiest first. Another tool's file has no such labels, but its first mapping is the program.
std::vector<std::string_view> programs_of(const Profile& profile) {
  std::map<std::string_view, Weight> weights;
  for (const Stack& stack : profile.stacks)
    weights[process_title(profile.label_sets[stack.labels])] += stack.weight;
  weights.erase("");
  std::vector<std::string_view> names;
  names.reserve(weights.size());
  for (const auto& [name, weight] : weights) names.push_back(name);
  std::stable_sort(names.begin(), names.end(), [&](auto a, auto b) { return weights.at(a) > weights.at(b); });
  if (names.empty() && !profile.mappings.empty() && !profile.mappings.front().path.empty())
    names.push_back(module_of(profile, {0}));
  return names;
}

void add_heading_columns(const Profile& profile, Columns& data) {
  data.add_texts("programs", programs_of(profile));
  data.add_text("host", profile.host);
  data.add_text("filters", profile.filters);
  data.add_text("measure", profile.measure.name);
  data.add_text("unit", profile.measure.unit);
  data.add_number("startedMs", profile.started.count() / millisecond);
  data.add_number("duration", profile.duration.count());
}

void add_tree_columns(const Graph& graph, const Runs* runs, Columns& data) {
  using Frame = Graph::Frame;
  using Leaf = Graph::Leaf;
  data.add_texts("names", graph.frames, &Frame::name);
  data.add_texts("qualifiers", graph.frames, &Frame::qualifier);
  data.add_texts("tiers", graph.frames, [](const Frame& of) { return fmt::to_string(fmt::join(of.tiers, ", ")); });
  Interner<std::string_view> modules;
  data.add_numbers("frameModules", graph.frames, [&](const Frame& frame) { return modules.add(frame.module); });
  data.add_texts("modules", modules.items());
  data.add_numbers("kinds", graph.frames, &Frame::kind);
  data.add_numbers("frameIsOwn", graph.frames, &Frame::is_own);
  data.add_texts("places", graph.places);
  data.add_texts("threads", graph.threads);
  data.add_numbers("nodeFrames", graph.nodes, &Graph::Node::frame);
  data.add_numbers("nodeDepths", graph.nodes, &Graph::Node::depth);
  data.add_numbers("nodeSites", graph.nodes, &Graph::Node::first_site);
  data.add_numbers("siteCallers", graph.sites, &Graph::Site::caller);
  data.add_numbers("sitePlaces", graph.sites, &Graph::Site::place);
  data.add_numbers("leafSites", graph.leaves, &Leaf::site);
  data.add_numbers("leafThreads", graph.leaves, &Leaf::thread);
  data.add_numbers("leafWaits", graph.leaves, &Leaf::waits);
  data.add_numbers("leafQueued", graph.leaves, &Leaf::queued);
  data.add_numbers("leafSamples", graph.leaves, &Leaf::samples);
  // The page divides by the number of runs again.
  const auto add_side = [&](const char* weights, const char* count, Side side, double Graph::Weights::*mean) {
    const auto times = static_cast<std::int64_t>(runs != nullptr ? runs->count_on(side) : 1);
    data.add_number(count, times);
    data.add_numbers(weights, graph.leaves, [&](const Leaf& leaf) {
      return std::min(std::round(leaf.self.*mean * static_cast<double>(times)), 9e18);
    });
  };
  add_side("leafWeights", "runs", Side::changed, &Graph::Weights::now);
  if (runs != nullptr) add_side("leafBases", "baseRuns", Side::base, &Graph::Weights::base);
}

void add_finding_columns(const std::vector<Findings>& findings, Columns& data) {
  std::vector<Findings::Row> rows;
  for (const Findings& of : findings) rows.insert(rows.end(), of.rows.begin(), of.rows.end());
  data.add_texts("summaries", findings, &Findings::summary);
  data.add_numbers("findingCounts", findings, [](const Findings& of) { return of.rows.size(); });
  data.add_numbers("findingFrames", rows, &Findings::Row::frame);
  data.add_texts("findingWords", rows, &Findings::Row::word);
  data.add_numbers("findingNoiseMillionths", rows,
                   [](const Findings::Row& row) { return std::min(std::round(row.noise * 1e6), 1e15); });
  data.add_numbers("findingSelfTrends", rows, &Findings::Row::self_trend);
  data.add_numbers("findingTotalTrends", rows, &Findings::Row::total_trend);
}

template <typename Spans>
void add_span_columns(const std::string& name, const Spans& spans, Columns& data) {
  data.add_numbers(name + "Starts", spans, &Span::start);
  data.add_numbers(name + "Lengths", spans, &Span::length);
}

void add_time_columns(const Profile& profile, const Graph& graph, Columns& data) {
  const Timeline& timeline = *profile.timeline;
  data.add_number("grain", timeline.grain);
  data.add_number("hasHoles", timeline.has_holes ? 1 : 0);
  add_span_columns("recorded", timeline.recorded, data);
  add_span_columns("slice", timeline.slices, data);
  // Most of a slice's weight is its length, and what is left packs better.
  data.add_numbers("sliceExtras", timeline.slices,
                   [](const Slice& slice) { return slice.weight - slice.length(); });
  data.add_numbers("sliceSamples", timeline.slices, &Slice::samples);
  data.add_numbers("sliceLeaves", timeline.slices, [&](const Slice& of) { return graph.leaf_of_stack[of.stack]; });
  add_span_columns("collection", find_collections(profile), data);

  const std::vector<Spike> spikes = find_spikes(profile);
  add_span_columns("spike", spikes, data);
  data.add_texts("spikeKinds", spikes, [](const Spike& spike) { return name_of(spike.kind); });
  data.add_texts("spikeNames", spikes, &Spike::name);
  data.add_texts("spikeCallers", spikes, &Spike::caller);
  data.add_texts("spikeWaits", spikes, &Spike::wait);
  std::vector<Index> threads;
  for (const Spike& spike : spikes) threads.insert(threads.end(), spike.threads.begin(), spike.threads.end());
  data.add_numbers("spikeThreadCounts", spikes, [](const Spike& spike) { return spike.threads.size(); });
  data.add_numbers("spikeThreads", threads);
}

std::string page_data(const GraphInput& input) {
  const Graph graph = make_graph(input, 0);
  Columns data;
  add_heading_columns(input.profile, data);
  data.add_text("key", name_of(input.text.by));
  add_tree_columns(graph, input.runs, data);
  if (input.runs != nullptr) add_finding_columns(graph.findings, data);
  if (input.runs == nullptr && input.profile.timeline && !input.profile.measure.is_events())
    add_time_columns(input.profile, graph, data);
  return data.take();
}

// By the names of their measures.
std::string event_data(const GraphInput& input) {
  std::vector<std::string> members;
  members.reserve(input.profile.events.size());
  for (const Profile& events : input.profile.events)
    members.push_back(
        fmt::format(R"("{}":{})", events.measure.name, page_data({as_whole(events, input.profile), input.text})));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

}  // namespace

std::string write_html(const GraphInput& input) {
  constexpr std::string_view opening = R"(type="application/json">)";
  std::string page(page_template());
  const std::size_t first = page.find(opening) + opening.size();
  page.insert(page.find(opening, first) + opening.size(), event_data(input));
  return page.insert(first, page_data(input));
}

}  // namespace sampler::output
