#include "output/gate/culprit.h"

#include <algorithm>
#include <map>

#include "output/profile/frames.h"

namespace sampler::output {
namespace {

// Stacks, by a name that is next to the culprit in them.
class Neighbours {
 public:
  explicit Neighbours(const Comparison& comparison) : comparison_(comparison) {}

  void add(Index name, std::size_t stack) {
    if (is_marker(comparison_.names()[name])) return;
    comparison_.add(stack, tallies_.try_emplace(name, comparison_.runs().count).first->second);
  }
  std::size_t count() const { return tallies_.size(); }
  double growth_of(Index name) const {
    return comparison_.estimator().measure(tallies_.at(name), comparison_.totals().whole()).growth;
  }
  Index most_grown() const {
    return std::ranges::max_element(tallies_, {}, [&](const auto& entry) { return growth_of(entry.first); })->first;
  }

 private:
  const Comparison& comparison_;
  std::map<Index, ByRun> tallies_;
};

// If the innermost of the program's own functions is `name`, what that has called.
std::optional<Index> library_call(const Comparison& comparison, std::span<const Index> path, Index name) {
  const auto own = std::find_if(path.rbegin(), path.rend(), [&](Index at) { return comparison.is_own(at); });
  if (own == path.rend() || own == path.rbegin() || *own != name) return std::nullopt;
  return *(own - 1);
}

void find_line_of_call(const Comparison& comparison, Index name, Index call, Culprit& culprit) {
  const Runs& runs = comparison.runs();
  std::map<std::pair<std::string_view, std::uint32_t>, Weight> lines;
  for (std::size_t index = 0; index < comparison.paths().size(); ++index) {
    const Stack& stack = runs.profile.stacks[index];
    if (runs.side_of(runs.run_of(stack)) == Side::base ||
        library_call(comparison, comparison.paths()[index], name) != call)
      continue;
    if (const auto frame = comparison.own_code().innermost(stack))
      lines[{runs.profile.functions[frame->line->function].file, frame->line->number}] += stack.weight;
  }
  const auto hottest = std::ranges::max_element(lines, {}, [](const auto& entry) { return entry.second; });
  if (hottest != lines.end() && !hottest->first.first.empty())
    std::tie(culprit.file, culprit.line) = hottest->first;
}

}  // namespace

Culprit describe_culprit(const Comparison& comparison, Index name, const Change& change) {
  Culprit culprit = {comparison.names()[name], change, "", comparison.home_of(name), comparison.is_own(name)};
  Neighbours callers(comparison);
  Neighbours calls(comparison);
  for (std::size_t stack = 0; stack < comparison.paths().size(); ++stack) {
    const std::span<const Index> path = comparison.paths()[stack];
    const auto place = std::ranges::find(path, name);
    if (place != path.end() && place != path.begin()) callers.add(*(place - 1), stack);
    if (const std::optional<Index> call = library_call(comparison, path, name)) calls.add(*call, stack);
  }
  if (callers.count() > 1) culprit.under = comparison.names()[callers.most_grown()];
  if (calls.count() == 0) return culprit;
  const Index call = calls.most_grown();
  if (calls.growth_of(call) > change.growth / 2) {
    culprit.call = comparison.names()[call];
    find_line_of_call(comparison, name, call, culprit);
  }
  return culprit;
}

}  // namespace sampler::output
