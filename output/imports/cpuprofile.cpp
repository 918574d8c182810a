#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "output/imports/json_formats.h"
#include "output/profile/frames.h"
#include "output/profile/limits.h"

namespace sampler::output {
namespace {

std::string path_of_url(std::string_view url) {
  constexpr std::string_view scheme = "file://";
  if (!url.starts_with(scheme)) return std::string(url);
  // On Windows it is "file:///C:/shop".
  url.remove_prefix(scheme.size() + (url.substr(scheme.size()).find(':') == 2 ? 1 : 0));
  std::string path;
  for (std::size_t at = 0; at < url.size(); ++at) {
    const char* digits = url.data() + at + 1;
    unsigned char byte = 0;
    const bool is_escape =
        url[at] == '%' && at + 2 < url.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    path += is_escape ? static_cast<char>(byte) : url[at];
    at += is_escape ? 2 : 0;
  }
  return path;
}

std::uint32_t line_in(const nlohmann::json& object, const char* key, int offset) {
  return static_cast<std::uint32_t>(std::clamp(object.value(key, -1.0) + offset, 0.0, 1e9));
}

class CpuProfileReader {
 public:
  CpuProfileReader(const nlohmann::json& file, ImportedProfile& profile) : file_(file), profile_(profile) {}

  Profile read() {
    file_.contains("nodes") ? add_listed_nodes() : add_nested_nodes();
    double ticks = 0;
    for (const Node& node : nodes_) ticks += node.ticks;
    if (ticks == 0 && file_.contains("samples")) ticks = count_samples();
    // The first form of the format had seconds.
    const double unit = file_.contains("nodes") ? 1e3 : 1e9;
    const double length = std::min(
        (amount_in(file_.at("endTime"), "the end") - amount_in(file_.at("startTime"), "the start")) * unit, 1e18);
    const bool is_timed = ticks > 0 && length >= ticks;
    period_ = is_timed ? std::llround(length / ticks) : 1;
    labels_ = profile_.add_labels({});
    for (const Node& node : nodes_) add_stacks(node);
    Profile read = profile_.take(is_timed ? Measure{"wall"} : Measure{"samples", unit::count}, period_);
    if (is_timed) read.duration = std::chrono::nanoseconds(std::llround(length));
    return read;
  }

 private:
  struct Node {
    const nlohmann::json* json = nullptr;
    Index function = 0;
    Index location = 0;  // with no line, as a caller
    std::optional<std::size_t> parent;
    // V8 counts only the timer's samples here. Its list of samples also has one for each deoptimisation.
    double ticks = 0;
  };

  void add_node(const nlohmann::json& node, const nlohmann::json& frame, int first_line,
                std::optional<std::size_t> parent) {
    Function function = {frame.at("functionName"), "", path_of_url(frame.value("url", "")),
                         line_in(frame, "lineNumber", 1 - first_line)};
    function.system_name = function.name;
    // Such as "(garbage collector)", and functions that are built in.
    function.kind = function.file.empty() && function.start_line == 0 ? code::runtime : code::managed;
    if (function.name.empty())
      function.name = function.file.empty()
                          ? "(anonymous)"
                          : fmt::format("(anonymous) {}:{}", base_name(function.file), function.start_line);
    const Index index = profile_.add_function(std::move(function));
    if (node.contains("id")) places_[node.at("id").get<double>()] = nodes_.size();
    nodes_.push_back({&node, index, profile_.add_location({std::nullopt, 0, {{index}}}), parent,
                      node.contains("hitCount") ? std::floor(amount_in(node.at("hitCount"), "a hitCount")) : 0});
  }

  std::size_t place_of(const nlohmann::json& id) const {
    const auto found = places_.find(id.get<double>());
    if (found == places_.end())
      refuse_json(fmt::format("it refers to node {}, and has none such", id.get<double>()));
    return found->second;
  }

  void add_listed_nodes() {
    for (const nlohmann::json& node : list_in(file_, "nodes"))
      add_node(node, node.at("callFrame"), 0, std::nullopt);
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const nlohmann::json& node = *nodes_[index].json;
      if (node.contains("parent")) nodes_[index].parent = place_of(node.at("parent"));
      if (!node.contains("children")) continue;
      for (const nlohmann::json& child : list_in(node, "children")) nodes_[place_of(child)].parent = index;
    }
  }

  void add_nested_nodes() {
    add_node(file_.at("head"), file_.at("head"), 1, std::nullopt);
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const nlohmann::json& node = *nodes_[index].json;
      if (!node.contains("children")) continue;
      for (const nlohmann::json& child : list_in(node, "children")) add_node(child, child, 1, index);
    }
  }

  double count_samples() {
    for (const nlohmann::json& id : list_in(file_, "samples")) ++nodes_[place_of(id)].ticks;
    return static_cast<double>(file_.at("samples").size());
  }

  void add_stacks(const Node& leaf) {
    if (leaf.ticks == 0) return;
    std::vector<Index> path = {leaf.location};
    for (std::optional<std::size_t> at = leaf.parent; at; at = nodes_[*at].parent) {
      if (path.size() > nodes_.size()) refuse_json("a node is its own caller");
      const Node& caller = nodes_[*at];
      if (caller.parent || profile_.function(caller.function).name != "(root)") path.push_back(caller.location);
    }
    auto left = static_cast<Weight>(leaf.ticks);
    const auto add = [&](Weight ticks) {
      if (ticks > 0)
        profile_.add_stack(path, labels_, static_cast<std::uint64_t>(ticks), limit::product(ticks, period_));
      left -= ticks;
    };
    if (leaf.json->contains("positionTicks")) {
      for (const nlohmann::json& position : list_in(*leaf.json, "positionTicks")) {
        path.front() = profile_.add_location({std::nullopt, 0, {{leaf.function, line_in(position, "line", 0)}}});
        add(std::min(left, static_cast<Weight>(amount_in(position.at("ticks"), "a line's count of ticks"))));
      }
    }
    path.front() = leaf.location;
    add(left);
  }

  const nlohmann::json& file_;
  ImportedProfile& profile_;
  std::vector<Node> nodes_;
  std::unordered_map<double, std::size_t> places_;  // by id
  Weight period_ = 1;
  Index labels_ = 0;
};

}  // namespace

Profile read_cpuprofile(const nlohmann::json& file, ImportedProfile& profile) {
  return CpuProfileReader(file, profile).read();
}

}  // namespace sampler::output
