#include <fmt/format.h>

#include <iterator>

#include "output/base/text.h"
#include "output/flamegraph/graph.h"
#include "output/flamegraph/page.h"

namespace sampler::output {
namespace {

// Columns, not records: they are smaller, and profile.js turns them into typed arrays.
template <typename Item, typename Value>
void add_column(std::string& json, std::string_view name, const std::vector<Item>& items, const Value& value_of) {
  json += fmt::format(",\n\"{}\":[", name);
  for (const Item& item : items)
    fmt::format_to(std::back_inserter(json), "{}{}", &item == items.data() ? "" : ",", value_of(item));
  json += ']';
}

std::string json_of(const Graph& graph, const GraphInput& input) {
  using Frame = const Graph::Frame&;
  using Node = const Graph::Node&;
  using Leaf = const Graph::Leaf&;
  std::string json = fmt::format(R"({{"summary":{},"unit":{},"sampleWeight":{})", json_string(graph.summary),
                                 json_string(input.profile.measure.unit), graph.sample_weight);
  add_column(json, "names", graph.frames, [](Frame frame) { return json_string(frame.name); });
  add_column(json, "modules", graph.frames, [](Frame frame) { return json_string(frame.module); });
  add_column(json, "tiers", graph.frames,
             [](Frame frame) { return json_string(fmt::to_string(fmt::join(frame.tiers, ", "))); });
  add_column(json, "kinds", graph.frames, [](Frame frame) { return static_cast<int>(frame.kind); });
  add_column(json, "places", graph.places, json_string);
  add_column(json, "threads", graph.threads, json_string);
  add_column(json, "nodeFrames", graph.nodes, [](Node node) { return node.frame; });
  add_column(json, "nodeDepths", graph.nodes, [](Node node) { return node.depth; });
  add_column(json, "nodePlaces", graph.nodes, [](Node node) { return node.place; });
  add_column(json, "leafNodes", graph.leaves, [](Leaf leaf) { return leaf.node; });
  add_column(json, "leafThreads", graph.leaves, [](Leaf leaf) { return leaf.thread; });
  add_column(json, "leafWeights", graph.leaves, [](Leaf leaf) { return leaf.self.now; });
  if (input.runs != nullptr) add_column(json, "leafBases", graph.leaves, [](Leaf leaf) { return leaf.self.base; });
  return json + "}";
}

}  // namespace

std::string write_html(const GraphInput& input) {
  constexpr std::string_view opening = R"(type="application/json">)";
  std::string page(page_template());
  return page.insert(page.find(opening) + opening.size(), json_of(make_graph(input, 0), input));
}

}  // namespace sampler::output
