#include "output/query/call_tree.h"

#include <algorithm>
#include <numeric>

namespace sampler::output {

Paths::Paths(const Profile& profile, const Grouping& grouping) {
  std::vector<Index> path;
  // Counted first, since a list that grows needs three times its size for a moment.
  std::size_t size = 0;
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    size += path.size();
  }
  names_.reserve(size);
  bounds_.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    add(path.rbegin(), path.rend());
  }
}

CallTree::CallTree(const Paths& paths) : paths_(paths), order_(paths.size()) {
  std::iota(order_.begin(), order_.end(), 0);
}

std::vector<CallTree::Node> CallTree::children(const Node& node) const {
  constexpr Index ended = UINT32_MAX;
  std::vector<std::pair<Index, Index>> by_name;
  by_name.reserve(node.paths.size());
  for (const Index path : node.paths)
    by_name.emplace_back(ends_at(node, path) ? ended : paths_[path][node.depth], path);
  if (!std::is_sorted(by_name.begin(), by_name.end())) std::sort(by_name.begin(), by_name.end());

  std::vector<Node> found;
  for (std::size_t at = 0, first = 0; at < by_name.size(); ++at) {
    const auto [name, path] = by_name[at];
    node.paths[at] = path;
    if (name == ended || (at + 1 < by_name.size() && by_name[at + 1].first == name)) continue;
    found.push_back({name, node.depth + 1, node.paths.subspan(first, at + 1 - first)});
    first = at + 1;
  }
  return found;
}

}  // namespace sampler::output
