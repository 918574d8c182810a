#pragma once

#include <span>
#include <vector>

#include "output/query/grouping.h"

namespace sampler::output {

// Lists of names, end to end in one block.
class Paths {
 public:
  Paths() = default;
  // One for each stack, root first.
  Paths(const Profile& profile, const Grouping& grouping);

  template <typename Iterator>
  void add(const Iterator& first, const Iterator& last) {
    const std::size_t start = names_.size();
    names_.insert(names_.end(), first, last);
    bounds_.emplace_back(start, names_.size());
  }
  // The last `size` names of the path that was added last, with no copy.
  void add_tail(std::size_t size) { bounds_.emplace_back(names_.size() - size, names_.size()); }

  std::size_t size() const { return bounds_.size(); }
  std::span<const Index> operator[](std::size_t path) const {
    const auto [start, end] = bounds_[path];
    return std::span(names_).subspan(start, end - start);
  }

 private:
  std::vector<Index> names_;
  std::vector<std::pair<std::size_t, std::size_t>> bounds_;
};

// The tree that paths make. A node is worked out when it is asked for, since most are too small to be shown.
class CallTree {
 public:
  struct Node {
    Index name = 0;
    std::size_t depth = 0;   // 0 for the root, which has no name
    std::span<Index> paths;  // those that pass through it, by their number
  };

  explicit CallTree(const Paths& paths);
  CallTree(const CallTree&) = delete;
  CallTree& operator=(const CallTree&) = delete;

  Node root() { return {0, 0, order_}; }
  // This reorders the node's paths, so ask once for each node.
  std::vector<Node> children(const Node& node) const;
  bool ends_at(const Node& node, Index path) const { return paths_[path].size() == node.depth; }

 private:
  const Paths& paths_;
  std::vector<Index> order_;
};

}  // namespace sampler::output
