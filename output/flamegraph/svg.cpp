#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "output/base/text.h"
#include "output/flamegraph/graph.h"
#include "output/profile/amounts.h"

namespace sampler::output {
namespace {

constexpr double page_width = 1200;
constexpr double edge = 12;
constexpr double graph_width = page_width - 2 * edge;
constexpr double heading_height = 42;
constexpr double row_height = 19;
constexpr double letter_width = 6.7;
constexpr Index deepest = 200;
constexpr std::size_t longest_title = 500;

struct Colour {
  double red = 0;
  double green = 0;
  double blue = 0;
};

struct Shade {
  const char* title;
  Colour colour;
};

// In the order of CodeKind.
constexpr std::array<Shade, 7> kinds = {{{"program", {247, 161, 107}},
                                         {"library", {243, 210, 122}},
                                         {"managed", {143, 208, 160}},
                                         {"runtime", {151, 206, 206}},
                                         {"kernel", {190, 168, 234}},
                                         {"waiting", {148, 194, 232}},
                                         {"other", {203, 207, 213}}}};
constexpr std::array<Shade, 3> changes = {
    {{"slower", {240, 112, 96}}, {"within noise", {219, 222, 227}}, {"faster", {96, 160, 235}}}};

std::string fill_of(const Colour& from, const Colour& to = {}, double part = 0) {
  const auto mix = [&](double first, double second) { return static_cast<int>(first + (second - first) * part); };
  return fmt::format("#{:02x}{:02x}{:02x}", mix(from.red, to.red), mix(from.green, to.green),
                     mix(from.blue, to.blue));
}

std::string fill_by_kind(const Graph::Frame& frame) {
  // Neighbours differ a little, and a function looks the same in every graph.
  unsigned hash = 0;
  for (const char letter : std::string_view(frame.name).substr(0, longest_title))
    hash = hash * 31 + static_cast<unsigned char>(letter);
  return fill_of(kinds.at(static_cast<std::size_t>(frame.kind)).colour, {255, 255, 255}, hash % 7 * 0.05);
}

// Grey unless `diff` finds that the function changed, and this box changed the same way.
std::string fill_by_change(const Graph& graph, const Graph::Node& node) {
  const auto [now, base] = node.total;
  const int trend = now > base ? 1 : -1;
  const std::vector<Findings::Row>& rows = graph.findings.front().rows;
  const auto row = std::ranges::lower_bound(rows, node.frame, {}, &Findings::Row::frame);
  if (row == rows.end() || row->frame != node.frame || (row->self_trend != trend && row->total_trend != trend))
    return fill_of(changes[1].colour);
  const double beyond_noise = std::abs(now - base) - std::sqrt((now + base) * graph.sample_weight);
  const double strength = beyond_noise > 0 ? std::min(0.15 + 3.4 * beyond_noise / std::max(now, base), 1.0) : 0;
  return fill_of(changes[1].colour, changes.at(now > base ? 0 : 2).colour, strength);
}

std::string legend_of(const Graph& graph, bool is_difference) {
  std::set<CodeKind> used;
  for (const Graph::Node& node : graph.nodes) used.insert(graph.frames[node.frame].kind);
  std::vector<Shade> shades(changes.begin(), is_difference ? changes.end() : changes.begin());
  for (const CodeKind kind : is_difference ? std::set<CodeKind>() : used)
    shades.push_back(kinds.at(static_cast<std::size_t>(kind)));
  std::string svg;
  double x = page_width - edge + 14;
  for (auto shade = shades.rbegin(); shade != shades.rend(); ++shade) {
    x -= static_cast<double>(std::string_view(shade->title).size()) * letter_width + 29;
    svg += fmt::format(
        R"(<rect x="{:.0f}" y="16" width="10" height="10" rx="2" fill="{}"/><text class="note" x="{:.0f}" y="25">{}</text>)"
        "\n",
        x, fill_of(shade->colour), x + 15, shade->title);
  }
  return svg;
}

std::string box_of(const GraphInput& input, const Graph& graph, const Graph::Node& node, double x, double y) {
  const Graph::Frame& frame = graph.frames[node.frame];
  const Measure& measure = input.profile.measure;
  const double share = node.total.now / graph.all.now;
  const double width = share * graph_width;
  std::string title = fmt::format("{} ({}, {}", shortened(frame.name, longest_title),
                                  format_weight(measure, node.total.now), format_share(share));
  title += input.runs != nullptr ? fmt::format("; was {})", format_weight(measure, node.total.base)) : ")";
  if (node.place != 0) title += " " + shortened(graph.places[node.place], longest_title);
  std::string svg =
      fmt::format(R"(<g><title>{}</title><rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" rx="2" fill="{}"/>)",
                  xml_text(title), x, y, width > 3 ? width - 1 : width, row_height - 1,
                  input.runs != nullptr ? fill_by_change(graph, node) : fill_by_kind(frame));
  const auto letters = static_cast<std::size_t>(std::max(width - 8, 0.0) / letter_width);
  if (letters >= character_count(shortened(frame.name, 5)))
    svg += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x + 4, y + 13,
                       xml_text(shortened(frame.name, letters)));
  return svg + "</g>\n";
}

}  // namespace

std::string write_svg(const GraphInput& input) {
  const Graph graph = make_graph(input, 0.5 / graph_width, deepest);
  const auto depth = static_cast<Index>(graph.depth);
  const double height = heading_height + std::min(depth, deepest) * row_height + edge;
  std::string svg = fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" aria-label="Flame graph">
<style>
text {{ font: 11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #201a15; pointer-events: none }}
.page {{ fill: #fcfbf9 }}
.note {{ fill: #5b6068 }}
@media (prefers-color-scheme: dark) {{ .page {{ fill: #16181c }} .note {{ fill: #a6adb7 }} }}
</style>
<rect class="page" width="{0}" height="{1}" rx="6"/>
<text class="note" x="{2}" y="25">{3}{4}</text>
{5})svg",
      page_width, height, edge, xml_text(graph.summary),
      depth > deepest ? fmt::format("; the first {} of {} levels", deepest, depth) : "",
      legend_of(graph, input.runs != nullptr));

  // Where the next box of each depth starts.
  std::vector<double> starts(deepest + 2, edge);
  for (const Graph::Node& node : graph.nodes) {
    if (node.total.now <= 0) continue;
    const double x = starts[node.depth + 1] = starts[node.depth];
    svg += box_of(input, graph, node, x, height - edge - node.depth * row_height);
    starts[node.depth] += node.total.now / graph.all.now * graph_width;
  }
  return svg + "</svg>\n";
}

}  // namespace sampler::output
