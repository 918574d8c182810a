#pragma once

#include <span>
#include <vector>

#include "output/grouping.h"

namespace sampler::output {

// Lists of names, end to end in one block.
class Paths {
 public:
  Paths() = default;
  // One for each stack, root first.
  Paths(const Profile& profile, const Grouping& grouping);

  template <typename Iterator>
  void add(const Iterator& first, const Iterator& last) {
    names_.insert(names_.end(), first, last);
    ends_.push_back(names_.size());
  }

  std::size_t size() const { return ends_.size() - 1; }
  std::span<const Index> operator[](std::size_t path) const {
    return std::span(names_).subspan(ends_[path], ends_[path + 1] - ends_[path]);
  }

 private:
  std::vector<Index> names_;
  std::vector<std::size_t> ends_ = {0};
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
