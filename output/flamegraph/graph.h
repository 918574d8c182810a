#pragma once

#include <set>
#include <string>
#include <vector>

#include "output/flamegraph/findings.h"
#include "output/flamegraph/flamegraph.h"
#include "output/profile/frames.h"

namespace sampler::output {

// The call tree with all that is shown of it. It refers to the profile's text.
struct Graph {
  struct Frame {
    std::string name;
    std::string qualifier;
    std::string_view module;
    CodeKind kind = CodeKind::unknown;
    std::set<std::string_view> tiers;
    bool is_own = false;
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
    Index first_site = 0;
    Weights total;
  };
  // A node at one of its lines, reached from one site of its caller. Sites are the same tree in finer grain, from
  // which the page finds the hottest line for any thread and span.
  struct Site {
    Index caller = 0;  // counted from the first site of the calling node
    Index place = 0;
  };
  // The time of one thread at one site itself.
  struct Leaf {
    Index site = 0;
    Index thread = 0;
    bool waits = false;
    bool queued = false;
    std::uint64_t samples = 0;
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
  std::vector<Site> sites;  // in the order of their nodes
  std::vector<Leaf> leaves;
  std::vector<Index> leaf_of_stack;
  std::vector<Findings> findings;  // of a difference: for all threads, and then for each
};

// Leaves out the nodes that are narrower than `least_share` on both sides, and those below level `deepest`.
Graph make_graph(const GraphInput& input, double least_share, std::size_t deepest = SIZE_MAX);

}  // namespace sampler::output
