#pragma once

#include <string>

#include "output/query/grouping.h"

namespace sampler::output {

struct Runs;

// What a flame graph is drawn from.
struct GraphInput {
  const Profile& profile;
  TextOptions text;
  const Runs* runs = nullptr;  // whose profile that is, for a graph of their difference
};

// One page that needs nothing else. Throws Error past 10 million boxes.
std::string write_html(const GraphInput& input);

// A picture with no script.
std::string write_svg(const GraphInput& input);

}  // namespace sampler::output
