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
  std::optional<Index> grown_by(double least) const {
    if (tallies_.empty()) return std::nullopt;
    const Index name = most_grown();
    return growth_of(name) > least ? std::optional(name) : std::nullopt;
  }

 private:
  const Comparison& comparison_;
  std::map<Index, ByRun> tallies_;
};

// Where a stack leaves the program's own code.
struct LibraryCall {
  Index caller = 0;
  Index callee = 0;

  bool operator==(const LibraryCall&) const = default;
};

std::optional<LibraryCall> library_call(const Comparison& comparison, std::size_t stack) {
  const std::span<const Index> path = comparison.paths()[stack];
  const std::size_t own = comparison.own_path(stack).size();
  if (own == 0 || own == path.size()) return std::nullopt;
  return LibraryCall{path[own - 1], path[own]};
}

struct CallSite {
  std::string_view file;
  double weight = 0;  // in one run
};
using CallSites = std::map<std::uint32_t, CallSite>;  // by line

CallSites sites_of(const Comparison& comparison, LibraryCall call, Side side) {
  constexpr double stray = 0.02;
  const Runs& runs = comparison.runs();
  CallSites sites;
  double all = 0;
  for (std::size_t index = 0; index < comparison.paths().size(); ++index) {
    const Stack& stack = runs.profile.stacks[index];
    if (runs.side_of(runs.run_of(stack)) != side || library_call(comparison, index) != call) continue;
    const auto frame = comparison.own_code().innermost(stack);
    if (!frame) continue;
    const double weight = static_cast<double>(stack.weight) / static_cast<double>(runs.count_on(side));
    CallSite& site = sites[frame->line->number];
    site = {runs.profile.functions[frame->line->function].file, site.weight + weight};
    all += weight;
  }
  std::erase_if(sites, [&](const auto& entry) { return entry.second.weight < stray * all; });
  return sites;
}

// An edit moves lines. So as many calls are paired by their order, and others only if none has moved.
void find_line_of_call(const Comparison& comparison, LibraryCall call, Culprit& culprit) {
  const CallSites before = sites_of(comparison, call, Side::base);
  CallSites after = sites_of(comparison, call, Side::changed);
  auto next = after.begin();
  for (const auto& [line, site] : before) {
    if (after.size() <= 1) break;
    const auto same = after.size() == before.size() ? next++ : after.find(line);
    if (same == after.end()) return;
    same->second.weight -= site.weight;
  }
  const auto most = std::ranges::max_element(after, {}, [](const auto& entry) { return entry.second.weight; });
  if (most == after.end() || most->second.file.empty()) return;
  culprit.file = most->second.file;
  culprit.line = most->first;
}

}  // namespace

Culprit describe_culprit(const Comparison& comparison, Index name, const Change& change) {
  Culprit culprit = {comparison.names()[name], change, "", comparison.home_of(name), comparison.is_own(name)};
  Neighbours callers(comparison);
  Neighbours calls(comparison);
  Neighbours calls_beneath(comparison);
  for (std::size_t stack = 0; stack < comparison.paths().size(); ++stack) {
    const std::span<const Index> path = comparison.paths()[stack];
    const auto place = std::ranges::find(path, name);
    if (place == path.end()) continue;
    if (place != path.begin()) callers.add(*(place - 1), stack);
    const std::optional<LibraryCall> call = culprit.is_own ? library_call(comparison, stack) : std::nullopt;
    if (!call) continue;
    if (call->caller == name) calls.add(call->callee, stack);
    calls_beneath.add(call->callee, stack);
  }
  if (callers.count() > 1) culprit.under = comparison.names()[callers.most_grown()];
  if (const std::optional<Index> callee = calls.grown_by(change.growth / 2)) {
    culprit.call = comparison.names()[*callee];
    find_line_of_call(comparison, {name, *callee}, culprit);
  } else if (const std::optional<Index> deeper = calls_beneath.grown_by(change.growth / 2)) {
    culprit.call = comparison.names()[*deeper];
    culprit.is_call_direct = false;
  }
  return culprit;
}

}  // namespace sampler::output
