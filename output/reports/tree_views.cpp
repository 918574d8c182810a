#include "output/reports/tree_views.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <queue>

#include "output/base/error.h"
#include "output/profile/amounts.h"
#include "output/profile/limits.h"
#include "output/query/call_tree.h"

namespace sampler::output {
namespace {

// Recursion makes a tree far larger than the profile, and the callers of each of its frames larger again.
class TreeSize {
 public:
  explicit TreeSize(const Profile& profile)
      : most_rows_(std::max<std::size_t>(2'000'000, 64 * profile.stacks.size())) {}

  // Throws Error.
  void add_row(const CallTree::Node& node, std::string_view name, const Home& home) {
    if (++rows_ > most_rows_) refuse(most_rows_, "row");
    visits_ += node.paths.size();
    if (visits_ > limit::frames) refuse(limit::frames, "frame");
    limit::check_output(name_bytes_ += name.size() + home.module.size() + home.file.size());
  }

 private:
  [[noreturn]] static void refuse(std::size_t most, std::string_view noun) {
    throw Error(fmt::format("the tree would cover more than {}, which is the limit", format_count(most, noun)),
                "show less of it with --top or --threshold, or use the flat table");
  }

  std::size_t most_rows_;
  std::size_t rows_ = 0;
  std::size_t visits_ = 0;
  std::size_t name_bytes_ = 0;
};

// `weigh(tree, node, row)` fills in the row's tallies.
template <typename Weigh>
void add_hottest_branches(const Profile& profile, const Paths& paths, const Grouping& grouping,
                          const Cutoff& cutoff, const Weigh& weigh, Report& report) {
  struct Branch {
    CallTree::Node node;
    std::size_t parent = 0;
    Row row;                         // with no name until all rows are known
    std::vector<std::size_t> shown;  // its children, the hottest first
  };
  CallTree tree(paths);
  TreeSize size(profile);
  std::deque<Branch> branches = {{tree.root()}};
  const auto name_at = [&](std::size_t branch) -> const std::string& {
    return grouping.names()[branches[branch].node.name];
  };
  const auto is_cooler = [&](std::size_t a, std::size_t b) {
    return std::tie(branches[a].row.total.weight, name_at(b)) < std::tie(branches[b].row.total.weight, name_at(a));
  };
  std::priority_queue<std::size_t, std::vector<std::size_t>, decltype(is_cooler)> waiting(is_cooler);
  const auto open = [&](std::size_t parent) {
    for (const CallTree::Node& child : tree.children(branches[parent].node)) {
      branches.push_back({child, parent, {"", child.depth - 1}});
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
    size.add_row(branches[next].node, name_at(next), grouping.home_of(branches[next].node.name));
    open(next);
  }

  for (std::vector<std::size_t> pending = {0}; !pending.empty();) {
    Branch& branch = branches[pending.back()];
    pending.pop_back();
    pending.insert(pending.end(), branch.shown.rbegin(), branch.shown.rend());
    if (branch.node.depth == 0) continue;
    Row& row = report.rows.emplace_back(branch.row);
    row.name = grouping.names()[branch.node.name];
    row.home = grouping.home_of(branch.node.name);
  }
}

enum class Toward : bool { root, leaf };

// Paths that start at the functions which match.
struct Branches {
  struct Source {
    const Stack* stack = nullptr;
    bool is_leaf = false;  // that function is
  };

  Paths paths;
  std::vector<Source> sources;
};

Branches branches_from(const Profile& profile, const Grouping& grouping, const Pattern& pattern, Toward toward) {
  std::vector<bool> matches;
  for (const std::string& name : grouping.names()) matches.push_back(pattern.matches(name));
  Branches found;
  std::vector<const Stack*> seen_in(matches.size());
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    // A function that calls itself is not its own caller.
    path.erase(std::unique(path.begin(), path.end()), path.end());
    const Index leaf = path.front();
    // From a function's outermost frame, so that recursion does not hide who called it.
    std::vector<std::size_t> starts;
    for (std::size_t at = path.size(); at-- > 0;) {
      if (!matches[path[at]] || std::exchange(seen_in[path[at]], &stack) == &stack) continue;
      starts.push_back(toward == Toward::root ? at : path.size() - 1 - at);
    }
    if (toward == Toward::root) std::ranges::reverse(starts);
    if (toward == Toward::leaf) std::ranges::reverse(path);
    for (const std::size_t start : starts) {
      start == starts.front() ? found.paths.add(path.begin() + static_cast<std::ptrdiff_t>(start), path.end())
                              : found.paths.add_tail(path.size() - start);
      found.sources.push_back({&stack, path[start] == leaf});
    }
  }
  return found;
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
  add_hottest_branches(profile, Paths(profile, grouping), grouping, cutoff, weigh, report);
}

void add_caller_rows(const Profile& profile, const Grouping& grouping, const Pattern& callee, const Cutoff& cutoff,
                     Report& report) {
  const Branches branches = branches_from(profile, grouping, callee, Toward::root);
  const auto weigh = [&](const CallTree&, const CallTree::Node& node, Row& row) {
    for (const Index path : node.paths) {
      const Tally tally(*branches.sources[path].stack);
      row.total += tally;
      if (branches.sources[path].is_leaf) row.self += tally;
    }
  };
  add_hottest_branches(profile, branches.paths, grouping, cutoff, weigh, report);
}

void add_callee_rows(const Profile& profile, const Grouping& grouping, const Pattern& caller, const Cutoff& cutoff,
                     Report& report) {
  const Branches branches = branches_from(profile, grouping, caller, Toward::leaf);
  const auto weigh = [&](const CallTree& tree, const CallTree::Node& node, Row& row) {
    for (const Index path : node.paths) {
      const Tally tally(*branches.sources[path].stack);
      row.total += tally;
      if (tree.ends_at(node, path)) row.self += tally;
    }
  };
  add_hottest_branches(profile, branches.paths, grouping, cutoff, weigh, report);
}

}  // namespace sampler::output
