#include "output/flamegraph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "output/base/error.h"
#include "output/gate/runs.h"
#include "output/profile/amounts.h"
#include "output/profile/threads.h"
#include "output/query/call_tree.h"

namespace sampler::output {
namespace {

constexpr std::size_t most_nodes = 10'000'000;

class Builder {
 public:
  explicit Builder(const GraphInput& input)
      : subject_(input), grouping_(profile_, input.text), paths_(profile_, grouping_), threads_(profile_) {
    places_.add("");
    if (input.text.by != Key::function || profile_.mappings.empty()) return;
    lines_.emplace(profile_, TextOptions{input.text.processes, input.text.threads, Key::line});
    line_paths_ = Paths(profile_, *lines_);
  }

  Graph build(double least_share, std::size_t deepest) {
    add_frames();
    CallTree tree(paths_);
    graph_.all = weigh(tree.root().paths);
    for (std::vector<Branch> pending = {{tree.root(), graph_.all}}; !pending.empty();) {
      const Branch branch = pending.back();
      pending.pop_back();
      if (branch.total.now > 0) graph_.depth = std::max(graph_.depth, branch.node.depth);
      if (branch.node.depth > 0 && branch.node.depth <= deepest) add_node(tree, branch);
      const auto siblings = static_cast<std::ptrdiff_t>(pending.size());
      for (const CallTree::Node& child : tree.children(branch.node)) {
        const Graph::Weights total = weigh(child.paths);
        if (total.now > least_share * graph_.all.now || total.base > least_share * graph_.all.base)
          pending.push_back({child, total});
      }
      std::sort(pending.begin() + siblings, pending.end(), [&](const Branch& a, const Branch& b) {
        return std::tie(a.total.now, graph_.frames[b.node.name].name) <
               std::tie(b.total.now, graph_.frames[a.node.name].name);
      });
    }
    for (const Threads::Thread& thread : threads_.all()) graph_.threads.push_back(thread.title);
    graph_.places = places_.take();
    graph_.sample_weight =
        (graph_.all.now + graph_.all.base) / std::max(static_cast<double>(total_samples(profile_)), 1.0);
    graph_.summary = subject_.runs != nullptr ? describe_difference() : describe_size(profile_);
    return std::move(graph_);
  }

 private:
  struct Branch {
    CallTree::Node node;
    Graph::Weights total;
  };

  std::string describe_difference() const {
    const auto [now, base] = graph_.all;
    return fmt::format("base {}, new {}{}", format_weight(profile_.measure, base),
                       format_weight(profile_.measure, now),
                       base > 0 ? fmt::format(" ({:+.1f}%)", 100 * (now - base) / base) : "");
  }

  void add_frames() {
    for (const std::string& name : grouping_.names()) graph_.frames.push_back({name});
    for (Index index = 0; index < profile_.locations.size(); ++index) {
      const Location& location = profile_.locations[index];
      const std::span<const Index> names = grouping_.names_at(index);
      for (std::size_t line = 0; line < names.size(); ++line) {
        Graph::Frame& frame = graph_.frames[names[line]];
        const Function& function = profile_.functions[location.lines[line].function];
        frame.kind = kind_of(profile_, location, function);
        if (!function.tier.empty()) frame.tiers.insert(function.tier);
        frame.module = module_of(profile_, location);
      }
    }
  }

  void add_weight(Index path, Graph::Weights& sum) const {
    const Stack& stack = profile_.stacks[path];
    const Runs* runs = subject_.runs;
    const Side side = runs != nullptr ? runs->side_of(runs->run_of(stack)) : Side::changed;
    (side == Side::base ? sum.base : sum.now) +=
        static_cast<double>(stack.weight) / (runs != nullptr ? static_cast<double>(runs->count_on(side)) : 1);
  }

  Graph::Weights weigh(std::span<const Index> paths) const {
    Graph::Weights sum;
    for (const Index path : paths) add_weight(path, sum);
    return sum;
  }

  Index hottest_place(const CallTree::Node& node) {
    if (!lines_) return 0;
    std::map<Index, double> weights;
    for (const Index path : node.paths) {
      // Lines move between builds, so the base's count only where there are no others.
      const Graph::Weights weight = weigh({&path, 1});
      weights[line_paths_[path][node.depth - 1]] += weight.now + weight.base * 1e-9;
    }
    const auto hottest = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
    const auto [known, is_new] = places_by_line_.try_emplace(hottest->first);
    if (!is_new) return known->second;
    // What "function (file:line)" has beyond "function".
    const std::string_view place =
        std::string_view(lines_->names()[hottest->first]).substr(grouping_.names()[node.name].size());
    return known->second = place.empty() ? 0 : places_.add(place.substr(2, place.size() - 3));
  }

  void add_node(const CallTree& tree, const Branch& branch) {
    const CallTree::Node& node = branch.node;
    if (graph_.nodes.size() == most_nodes) {
      throw Error("the flame graph would have more than 10 million boxes, which is the limit",
                  "narrow it with --focus or --thread, or write .svg");
    }
    std::map<Index, Graph::Weights> by_thread;
    for (const Index path : node.paths) {
      if (tree.ends_at(node, path)) add_weight(path, by_thread[threads_.of(profile_.stacks[path])]);
    }
    for (const auto& [thread, self] : by_thread)
      graph_.leaves.push_back({static_cast<Index>(graph_.nodes.size()), thread, self});
    graph_.nodes.push_back({node.name, static_cast<Index>(node.depth), hottest_place(node), branch.total});
  }

  const GraphInput& subject_;
  const Profile& profile_ = subject_.profile;
  Grouping grouping_;
  Paths paths_;
  Threads threads_;
  std::optional<Grouping> lines_;
  Paths line_paths_;
  Interner<std::string> places_;
  std::unordered_map<Index, Index> places_by_line_;
  Graph graph_;
};

}  // namespace

Graph make_graph(const GraphInput& input, double least_share, std::size_t deepest) {
  return Builder(input).build(least_share, deepest);
}

}  // namespace sampler::output
