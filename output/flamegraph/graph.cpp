#include "output/flamegraph/graph.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "output/base/error.h"
#include "output/gate/comparison.h"
#include "output/profile/amounts.h"
#include "output/profile/threads.h"
#include "output/query/call_tree.h"
#include "output/query/own_code.h"

namespace sampler::output {
namespace {

constexpr std::size_t most_nodes = 10'000'000;
constexpr std::size_t most_sites = 50'000'000;

class Builder {
 public:
  explicit Builder(const GraphInput& input)
      : subject_(input),
        grouping_(profile_, input.text, input.runs != nullptr ? namesakes_of(*input.runs) : Namesakes(profile_)),
        paths_(profile_, grouping_),
        threads_(profile_),
        site_of_path_(paths_.size()) {
    graph_.leaf_of_stack.resize(paths_.size());
    places_.add("");
    if (input.text.by != Key::function || profile_.mappings.empty()) return;
    lines_.emplace(profile_, TextOptions{input.text.processes, input.text.threads, Key::line});
    line_paths_ = Paths(profile_, *lines_);
  }

  Graph build(double least_share, std::size_t deepest) {
    add_frames();
    CallTree tree(paths_);
    graph_.all = weigh(tree.root().paths);
    if (subject_.runs != nullptr) add_findings(tree.root().paths);
    for (std::vector<Branch> pending = {{tree.root(), graph_.all}}; !pending.empty();) {
      const Branch branch = pending.back();
      pending.pop_back();
      if (branch.total.now > 0) graph_.depth = std::max(graph_.depth, branch.node.depth);
      if (branch.node.depth > 0 && branch.node.depth <= deepest) add_node(tree, branch);
      const auto siblings = static_cast<std::ptrdiff_t>(pending.size());
      for (const CallTree::Node& child : tree.children(branch.node)) {
        const Graph::Weights total = weigh(child.paths);
        // A stack may have samples but no weight, as at the edge of a span, and the page counts those too.
        if (least_share == 0 || total.now > least_share * graph_.all.now ||
            total.base > least_share * graph_.all.base)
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
    graph_.summary = subject_.runs != nullptr ? graph_.findings.front().summary : describe_size(profile_);
    return std::move(graph_);
  }

 private:
  struct Branch {
    CallTree::Node node;
    Graph::Weights total;
  };

  void add_findings(std::span<const Index> paths) {
    std::vector<std::vector<Index>> of_threads(threads_.all().size());
    for (const Index path : paths) of_threads[threads_.of(profile_.stacks[path])].push_back(path);
    graph_.findings.push_back(find_changes(*subject_.runs, paths_, paths));
    if (of_threads.size() < 2) return;
    for (const std::vector<Index>& own : of_threads)
      graph_.findings.push_back(find_changes(*subject_.runs, paths_, own));
  }

  void add_frames() {
    for (Index name = 0; name < grouping_.names().size(); ++name) {
      const Home& home = grouping_.home_of(name);
      graph_.frames.push_back({grouping_.names()[name], home.qualifier, home.module});
      // It may come from a label, and then no location has it.
      if (subject_.text.by == Key::kind && grouping_.names()[name] == code::kernel)
        graph_.frames.back().kind = CodeKind::kernel;
    }
    const OwnCode own(profile_, subject_.text.own);
    for (Index index = 0; index < profile_.locations.size(); ++index) {
      const Location& location = profile_.locations[index];
      const std::span<const Index> names = grouping_.names_at(index);
      for (std::size_t line = 0; line < names.size(); ++line) {
        Graph::Frame& frame = graph_.frames[names[line]];
        const Function& function = profile_.functions[location.lines[line].function];
        frame.kind = kind_of(profile_, location, function);
        frame.is_own = frame.is_own || own.has(index, line);
        if (!function.tier.empty()) frame.tiers.insert(function.tier);
        if (frame.module.empty() && grouping_.home_of(names[line]).file.empty())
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

  Index place_of(const CallTree::Node& node, Index path) {
    if (!lines_) return 0;
    const Index line = line_paths_[path][node.depth - 1];
    const auto [known, is_new] = places_by_line_.try_emplace(line);
    if (!is_new) return known->second;
    // What "function (file:line)" has beyond "function".
    const std::string_view place =
        std::string_view(lines_->names()[line]).substr(grouping_.names()[node.name].size());
    return known->second = place.empty() ? 0 : places_.add(place.substr(2, place.size() - 3));
  }

  // Returns the hottest place.
  Index add_sites(const CallTree::Node& node) {
    std::map<std::pair<Index, Index>, Index> sites;
    std::map<Index, double> weights;
    for (const Index path : node.paths) {
      const Graph::Site site = {site_of_path_[path], place_of(node, path)};
      const auto [entry, is_new] = sites.try_emplace({site.caller, site.place}, static_cast<Index>(sites.size()));
      if (is_new) graph_.sites.push_back(site);
      site_of_path_[path] = entry->second;
      // Lines move between builds, so the base's count only where there are no others.
      const Graph::Weights weight = weigh({&path, 1});
      weights[site.place] += weight.now + weight.base * 1e-9;
    }
    return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
  }

  void add_leaves(const CallTree& tree, const CallTree::Node& node, Index first_site) {
    std::map<std::tuple<Index, Index, bool, bool>, std::vector<Index>> alike;
    for (const Index path : node.paths) {
      if (!tree.ends_at(node, path)) continue;
      const Stack& stack = profile_.stacks[path];
      const Line& innermost = profile_.locations[stack.locations.front()].lines.front();
      const bool waits = parse_wait(profile_.functions[innermost.function].name).has_value();
      const bool queued = is_queued(profile_.label_sets[stack.labels]);
      alike[{first_site + site_of_path_[path], threads_.of(stack), waits, queued}].push_back(path);
    }
    for (const auto& [key, paths] : alike) {
      Graph::Leaf leaf = {std::get<0>(key), std::get<1>(key), std::get<2>(key), std::get<3>(key), 0, weigh(paths)};
      for (const Index path : paths) {
        leaf.samples += profile_.stacks[path].samples;
        graph_.leaf_of_stack[path] = static_cast<Index>(graph_.leaves.size());
      }
      graph_.leaves.push_back(leaf);
    }
  }

  void add_node(const CallTree& tree, const Branch& branch) {
    const CallTree::Node& node = branch.node;
    if (graph_.nodes.size() == most_nodes || graph_.sites.size() > most_sites) {
      throw Error("the flame graph would have more than 10 million boxes or 50 million lines, which is the limit",
                  "narrow it with --focus or --thread, or write .svg");
    }
    const auto first_site = static_cast<Index>(graph_.sites.size());
    graph_.nodes.push_back({node.name, static_cast<Index>(node.depth), add_sites(node), first_site, branch.total});
    add_leaves(tree, node, first_site);
  }

  const GraphInput& subject_;
  const Profile& profile_ = subject_.profile;
  Grouping grouping_;
  Paths paths_;
  Threads threads_;
  std::optional<Grouping> lines_;
  Paths line_paths_;
  std::vector<Index> site_of_path_;  // in the last node that was added of it, counted from that node's first
  Interner<std::string> places_;
  std::unordered_map<Index, Index> places_by_line_;
  Graph graph_;
};

}  // namespace

Graph make_graph(const GraphInput& input, double least_share, std::size_t deepest) {
  return Builder(input).build(least_share, deepest);
}

}  // namespace sampler::output
