#include "output/gate/comparison.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "output/base/error.h"

namespace sampler::output {

Namesakes namesakes_of(const Runs& runs) { return Namesakes(runs.profile, runs.of_labels, runs.base_count); }

Change overall_change(const Runs& runs, const ByRun& whole) {
  constexpr double risk = 0.01;
  return ChangeEstimator(runs, whole, 1, risk).measure(whole, whole);
}

std::string_view Comparison::Row::finding() const {
  if (self.grew_by(0)) return total.base > 0 ? "slower" : "new";
  if (self.shrank_by(0)) return total.changed > 0 ? "faster" : "gone";
  return "";
}

Comparison::Comparison(const Runs& runs, const TextOptions& options)
    : runs_(runs),
      key_(options.by),
      grouping_(runs.profile, options, namesakes_of(runs)),
      paths_(runs.profile, grouping_),
      totals_(totals_without(std::vector<bool>(paths_.size()))),
      estimator_(runs, totals_.whole(), count_tests()),
      own_code_(runs.profile, options.own),
      is_own_(names().size(), key_ > Key::line) {
  for (Index location = 0; location < runs.profile.locations.size(); ++location) {
    const std::span<const Index> at = grouping_.names_at(location);
    for (std::size_t line = 0; line < at.size(); ++line) {
      if (own_code_.has(location, line)) is_own_[at[line]] = true;
    }
  }
}

void Comparison::add(std::size_t stack, std::span<Tally> tallies) const {
  tallies[runs_.run_of(runs_.profile.stacks[stack])] += runs_.tally_of(stack);
}

NameTallies Comparison::totals_without(const std::vector<bool>& set_aside) const {
  constexpr std::size_t most_tallies = 50'000'000;
  if (names().size() * runs_.count > most_tallies) {
    throw Error("the number of names times that of runs is over 50 million, which is the limit",
                "compare fewer runs, or use --by module");
  }
  NameTallies totals(names().size(), runs_.count);
  std::vector<std::size_t> counted_in(names().size(), SIZE_MAX);
  for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
    if (set_aside[stack]) continue;
    add(stack, totals.whole());
    for (const Index name : paths_[stack]) {
      if (std::exchange(counted_in[name], stack) != stack) add(stack, totals.of(name));
    }
  }
  return totals;
}

Tally Comparison::sum_on(Side side, std::span<const Tally> tallies) const {
  Tally sum;
  for (std::size_t run = 0; run < tallies.size(); ++run) {
    if (runs_.side_of(run) == side) sum += tallies[run];
  }
  return sum;
}

bool Comparison::is_all_own() const { return std::find(is_own_.begin(), is_own_.end(), false) == is_own_.end(); }

std::span<const Index> Comparison::own_path(std::size_t stack) const {
  std::span<const Index> path = paths_[stack];
  while (!path.empty() && !is_own(path.back())) path = path.first(path.size() - 1);
  return path;
}

bool Comparison::is_test(Index name) const {
  return sum_on(Side::base, totals_.of(name)).samples + sum_on(Side::changed, totals_.of(name)).samples >=
         least_samples_of_test;
}

std::size_t Comparison::count_tests() const {
  std::size_t tests = 0;
  for (Index name = 0; name < names().size(); ++name) tests += is_test(name) ? 1 : 0;
  return tests;
}

std::vector<Comparison::Row> Comparison::rows(const Cutoff& cutoff) const {
  NameTallies selves(names().size(), runs_.count);
  for (std::size_t stack = 0; stack < paths_.size(); ++stack) add(stack, selves.of(paths_[stack].back()));
  std::vector<Row> found;
  for (Index name = 0; name < names().size(); ++name) {
    const Change self = estimator_.measure(selves.of(name), totals_.whole());
    const Change total = estimator_.measure(totals_.of(name), totals_.whole());
    // A mere caller has no time of its own on either side.
    if (self.base + self.changed > 0 && std::abs(self.growth) >= cutoff.threshold)
      found.push_back({names()[name], self, total, home_of(name)});
  }
  std::ranges::sort(found, [](const Row& a, const Row& b) {
    return std::make_tuple(std::abs(b.self.growth), b.self.changed, std::cref(a.name),
                           std::cref(a.home.qualifier)) <
           std::make_tuple(std::abs(a.self.growth), a.self.changed, std::cref(b.name), std::cref(b.home.qualifier));
  });
  if (cutoff.top != 0 && found.size() > cutoff.top) found.resize(cutoff.top);
  return found;
}

}  // namespace sampler::output
