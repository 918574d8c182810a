#include "output/reports/tree_views.h"

#include <algorithm>
#include <queue>

#include "output/call_tree.h"

namespace sampler::output {
namespace {

// `weigh(tree, node, row)` fills in the row's tallies.
template <typename Weigh>
void add_hottest_branches(const Paths& paths, const Grouping& grouping, const Cutoff& cutoff, const Weigh& weigh,
                          Report& report) {
  struct Branch {
    CallTree::Node node;
    std::size_t parent = 0;
    Row row;
    std::vector<std::size_t> shown;  // its children, the hottest first
  };
  CallTree tree(paths);
  std::vector<Branch> branches = {{tree.root()}};
  const auto is_cooler = [&](std::size_t a, std::size_t b) {
    const Row& first = branches[a].row;
    const Row& second = branches[b].row;
    return std::tie(first.total.weight, second.name) < std::tie(second.total.weight, first.name);
  };
  std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(is_cooler)> waiting(is_cooler);
  const auto open = [&](std::size_t parent) {
    for (const CallTree::Node& child : tree.children(branches[parent].node)) {
      branches.push_back({child, parent, {grouping.names()[child.name], child.depth - 1}});
      weigh(tree, child, branches.back().row);
      if (branches.back().row.total.weight > 0) waiting.push(branches.size() - 1);
    }
  };

  open(0);
  for (std::size_t forks = 1; !waiting.empty();) {
    const std::size_t next = waiting.top();
    waiting.pop();
    std::vector<std::size_t>& siblings = branches[branches[next].parent].shown;
    if (share_of(branches[next].row.total, report.all) < cutoff.threshold ||
        (!siblings.empty() && forks == cutoff.top)) {
      ++report.left_out;
      continue;
    }
    forks += siblings.empty() ? 0 : 1;
    siblings.push_back(next);
    open(next);
  }

  for (std::vector<std::size_t> pending = {0}; !pending.empty();) {
    Branch& branch = branches[pending.back()];
    pending.pop_back();
    pending.insert(pending.end(), branch.shown.rbegin(), branch.shown.rend());
    if (branch.node.depth > 0) report.rows.push_back(std::move(branch.row));
  }
}

}  // namespace

void add_tree_rows(const Profile& profile, const Grouping& grouping, const Cutoff& cutoff, Report& report) {
  const auto weigh = [&](const CallTree& tree, const CallTree::Node& node, Row& row) {
    for (const Index path : node.paths) {
      const Tally tally(profile.stacks[path]);
      row.total += tally;
      if (tree.ends_at(node, path)) row.self += tally;
    }
  };
  add_hottest_branches(Paths(profile, grouping), grouping, cutoff, weigh, report);
}

void add_caller_rows(const Profile& profile, const Grouping& grouping, const Pattern& callee, const Cutoff& cutoff,
                     Report& report) {
  std::vector<bool> matches;
  for (const std::string& name : grouping.names()) matches.push_back(callee.matches(name));

  struct Source {
    const Stack* stack = nullptr;
    bool is_leaf = false;
  };
  Paths paths;
  std::vector<Source> sources;
  std::vector<const Stack*> seen_in(matches.size());
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    // A function that calls itself is not its own caller.
    path.erase(std::unique(path.begin(), path.end()), path.end());
    // From a function's outermost frame, so that recursion does not hide who called it.
    for (auto frame = path.end(); frame != path.begin();) {
      --frame;
      if (!matches[*frame] || std::exchange(seen_in[*frame], &stack) == &stack) continue;
      paths.add(frame, path.end());
      sources.push_back({&stack, *frame == path.front()});
    }
  }
  const auto weigh = [&](const CallTree&, const CallTree::Node& node, Row& row) {
    for (const Index source : node.paths) {
      const Tally tally(*sources[source].stack);
      row.total += tally;
      if (sources[source].is_leaf) row.self += tally;
    }
  };
  add_hottest_branches(paths, grouping, cutoff, weigh, report);
}

}  // namespace sampler::output
