#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "output/formats/folded.h"

namespace sampler::output {
namespace {

// Empty if it is zero.
std::string count_of(const Profile& profile, Weight weight) {
  const Weight period = profile.period;
  if (profile.measure.unit == unit::millionths && weight % one_count != 0) {
    std::string exact = fmt::format("{}.{:06}", weight / one_count, weight % one_count);
    return exact.erase(exact.find_last_not_of('0') + 1);
  }
  const Weight count = (weight + period / 2) / period;
  return count > 0 ? std::to_string(count) : "";
}

}  // namespace

std::string write_folded(const Profile& profile, const TextOptions& options) {
  const Grouping grouping(profile, options);
  std::vector<std::string> names = grouping.names();
  for (std::string& name : names) std::ranges::replace(name, ';', ':');

  std::map<std::string, Weight> weights;
  std::vector<Index> path;
  for (const Stack& stack : profile.stacks) {
    grouping.path_of(stack, path);
    std::string line;
    for (auto name = path.rbegin(); name != path.rend(); ++name)
      line.append(line.empty() ? "" : ";").append(names[*name]);
    weights[std::move(line)] += stack.weight;
  }

  std::vector<std::string> lines;
  while (!weights.empty()) {
    auto entry = weights.extract(weights.begin());
    const std::string count = count_of(profile, entry.mapped());
    if (!count.empty()) lines.push_back(std::move(entry.key()) + " " + count);
  }
  // With their counts, as `sort` would order them.
  std::ranges::sort(lines);
  std::string text;
  for (const std::string& line : lines) text.append(line).append("\n");
  return text;
}

}  // namespace sampler::output
