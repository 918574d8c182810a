#pragma once

#include <set>
#include <string>
#include <vector>

#include "output/flamegraph/flamegraph.h"
#include "output/profile/frames.h"

namespace sampler::output {

// The call tree with all that is shown of it.
struct Graph {
  struct Frame {
    std::string name;
    std::string module;
    CodeKind kind = CodeKind::unknown;
    std::set<std::string_view> tiers;
  };
  // In a difference these are the means of a run; else `base` is 0.
  struct Weights {
    double now = 0;
    double base = 0;
  };
  struct Node {
    Index frame = 0;
    Index depth = 0;
    Index place = 0;  // the line at which most of its time was spent
    Weights total;
  };
  // The time of one thread in one node itself.
  struct Leaf {
    Index node = 0;
    Index thread = 0;
    Weights self;
  };

  std::string summary;
  Weights all;
  std::size_t depth = 0;     // of the new side, with the levels that are left out
  double sample_weight = 0;  // in the same terms
  std::vector<Frame> frames;
  std::vector<std::string> places;  // "file:line"; the first is empty
  std::vector<std::string> threads;
  std::vector<Node> nodes;  // each is followed by its callees, the widest first
  std::vector<Leaf> leaves;
};

// Leaves out the nodes that are narrower than `least_share` on both sides, and those below level `deepest`.
Graph make_graph(const GraphInput& input, double least_share, std::size_t deepest = SIZE_MAX);

}  // namespace sampler::output
