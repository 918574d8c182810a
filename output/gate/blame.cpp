#include "output/gate/blame.h"

#include <algorithm>
#include <map>
#include <set>

#include "output/profile/frames.h"

namespace sampler::output {
namespace {

// In one round. Each costs several passes over the profile, and with a tiny limit every name may have grown.
constexpr std::size_t most_suspects = 100;

// A function that has this much of a growth explains it.
constexpr double nearly_all = 0.8;

// The innermost of the program's own functions.
std::optional<Index> owner_of(const Comparison& comparison, std::size_t stack) {
  const std::span<const Index> path = comparison.own_path(stack);
  return path.empty() ? std::nullopt : std::optional(path.back());
}

class Search {
 public:
  Search(const Comparison& comparison, double limit)
      : comparison_(comparison),
        paths_(comparison.paths()),
        limit_(limit),
        blame_{{}, std::vector<bool>(paths_.size())},
        totals_(comparison.totals()) {}

  Blame run() {
    search(true);
    if (!comparison_.is_all_own()) search(false);
    std::ranges::sort(blame_.culprits, std::greater(),
                      [](const Culprit& culprit) { return culprit.change.growth; });
    return std::move(blame_);
  }

 private:
  // Each round sets aside what it has explained, since a large regression can hide a smaller one.
  void search(bool only_own) {
    constexpr int most_rounds = 10;
    choose_candidates(only_own);
    for (int round = 0; round < most_rounds && blame_.culprits.size() < most_suspects; ++round) {
      const std::vector<Index> suspects = innermost_suspects();
      if (suspects.empty()) break;
      for (const Index name : suspects) {
        if (is_only_moved(name) || is_moved_within_callers(name)) continue;
        if (is_hidden_slowdown(name) || may_be_the_runner(name)) continue;
        add_culprit(comparison_.is_own(name) ? name : sole_caller_of(name).value_or(name));
      }
      std::vector<bool> is_suspect(comparison_.names().size());
      for (const Index name : suspects) is_suspect[name] = true;
      for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
        if (std::ranges::any_of(paths_[stack], [&](Index name) { return is_suspect[name]; }))
          blame_.set_aside[stack] = true;
      }
      totals_ = comparison_.totals_without(blame_.set_aside);
    }
  }

  void add_culprit(Index name) {
    if (!blamed_.insert(name).second) return;
    Change change = change_of(totals_.of(name));
    change.noise = change.noise_alone;
    blame_.culprits.push_back(describe_culprit(comparison_, name, change));
  }

  // A library's function has less noise than the own function above it, so it may fail alone.
  std::optional<Index> sole_caller_of(Index name) const {
    std::map<Index, ByRun> by_owner;
    for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
      const std::optional<Index> owner = owner_of(comparison_, stack);
      if (owner && !blame_.set_aside[stack] && has(stack, name))
        comparison_.add(stack, by_owner.try_emplace(*owner, comparison_.runs().count).first->second);
    }
    const double least = nearly_all * change_of(totals_.of(name)).growth;
    for (const auto& [owner, tallies] : by_owner) {
      if (change_of(tallies).growth > least && change_of(totals_.of(owner)).growth > limit_) return owner;
    }
    return std::nullopt;
  }

  // A name whose whole time is within the limit cannot raise an alarm, so it takes no part of the risk.
  void choose_candidates(bool only_own) {
    const double least = limit_ * comparison_.estimator().base_total() *
                         static_cast<double>(comparison_.runs().count_on(Side::changed));
    candidates_.clear();
    for (Index name = 0; name < comparison_.names().size(); ++name) {
      if (is_marker(comparison_.names()[name]) || (only_own && !comparison_.is_own(name))) continue;
      if (comparison_.sum_on(Side::changed, totals_.of(name)).weight > least) candidates_.push_back(name);
    }
    const auto tests = std::ranges::count_if(candidates_, [&](Index name) { return comparison_.is_test(name); });
    estimator_.emplace(comparison_.runs(), comparison_.totals().whole(), static_cast<std::size_t>(tests));
  }

  Change change_of(std::span<const Tally> part) const { return estimator_.value().measure(part, totals_.whole()); }
  bool has(std::size_t stack, Index name) const {
    return std::ranges::find(paths_[stack], name) != paths_[stack].end();
  }
  bool is_on(Side side, Index name) const {
    return comparison_.sum_on(side, comparison_.totals().of(name)).weight > 0;
  }

  // Each stack goes to the innermost of its functions that grew, and those that still grew are the suspects.
  std::vector<Index> innermost_suspects() const {
    std::map<Index, ByRun> own;
    for (const Index name : candidates_) {
      if (change_of(totals_.of(name)).grew_by(limit_)) own[name].resize(comparison_.runs().count);
    }
    for (std::size_t stack = 0; stack < paths_.size() && !own.empty(); ++stack) {
      const std::span<const Index> path = paths_[stack];
      const auto innermost =
          std::find_if(path.rbegin(), path.rend(), [&](Index name) { return own.contains(name); });
      if (!blame_.set_aside[stack] && innermost != path.rend()) comparison_.add(stack, own[*innermost]);
    }
    std::vector<Index> suspects;
    for (const auto& [name, tallies] : own) {
      if (change_of(tallies).grew_by(limit_)) suspects.push_back(name);
    }
    if (suspects.size() > most_suspects) {
      std::ranges::stable_sort(suspects, std::greater(),
                               [&](Index name) { return change_of(own.at(name)).growth; });
      suspects.resize(most_suspects);
    }
    // Functions that call each other split their growth.
    if (suspects.empty() && !own.empty())
      suspects = {std::ranges::max_element(own, {}, [&](const auto& entry) {
                    return change_of(entry.second).growth;
                  })->first};
    return suspects;
  }

  // A function that was renamed, split off or no longer inlined is new, but its time is not. So it is weighed
  // together with its callers' own code, and with whatever else came or went beneath them.
  bool is_only_moved(Index name) const {
    if (is_on(Side::base, name)) return false;
    const std::size_t count = comparison_.names().size();
    std::vector<bool> lasts(count);
    for (Index other = 0; other < count; ++other)
      lasts[other] = is_on(Side::base, other) && is_on(Side::changed, other);
    const auto lasting_caller = [&](std::span<const Index> path) {
      const auto found = std::find_if(path.rbegin(), path.rend(), [&](Index other) { return lasts[other]; });
      return found != path.rend() ? std::size_t{*found} : count;
    };
    std::vector<bool> is_caller(count + 1);
    for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
      const auto place = std::ranges::find(paths_[stack], name);
      if (place != paths_[stack].end()) is_caller[lasting_caller({paths_[stack].begin(), place})] = true;
    }
    const Change change = change_of(comparison_.tally_if([&](std::size_t stack) {
      bool follows_caller = is_caller[count];
      for (const Index frame : paths_[stack]) {
        if (follows_caller && !lasts[frame]) break;
        follows_caller = is_caller[frame];
      }
      return follows_caller && !blame_.set_aside[stack];
    }));
    return change.has_rest ? !change.grew_by(limit_) : change.growth <= limit_;
  }

  // A JIT inlines differently in each run, so a library's function may grow while the own code above it does not.
  bool is_moved_within_callers(Index name) const {
    if (comparison_.is_own(name)) return false;
    std::set<std::optional<Index>> owners;
    for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
      if (has(stack, name)) owners.insert(owner_of(comparison_, stack));
    }
    const ByRun of_owners = comparison_.tally_if([&](std::size_t stack) {
      return !blame_.set_aside[stack] && owners.contains(owner_of(comparison_, stack));
    });
    return change_of(of_owners).growth <= limit_;
  }

  // Beside a function that has all of the own code there are only a runtime's threads, whose work is not fixed.
  // They do not show how fast the runner was. Nor is a start-up enough to show it for `main`, whose growth means
  // that everything is slower.
  bool may_be_the_runner(Index name) const {
    constexpr double least_rest_of_caller = 0.1;
    const Change change = change_of(totals_.of(name));
    if (!comparison_.is_own(name) || change.is_repeated) return false;
    const Change rest = change_of(comparison_.tally_if(
        [&](std::size_t stack) { return owner_of(comparison_, stack).has_value() && !has(stack, name); }));
    const Change own = change_of(comparison_.tally_if(
        [&](std::size_t stack) { return !blame_.set_aside[stack] && owner_of(comparison_, stack) == name; }));
    if (own.growth < change.growth / 2 && rest.base < least_rest_of_caller * (rest.base + change.base)) return true;
    return rest.share < least_rest && change.changed <= (1 + usual_drift) * change.base;
  }

  // On a slower runner, an optimisation elsewhere makes the rest look steady. The part of the rest that was not
  // optimised tells the truth, if there is enough of it.
  bool is_hidden_slowdown(Index name) const {
    constexpr double least_samples = 200;
    std::vector<bool> is_left_out(comparison_.names().size());
    for (Index other = 0; other < is_left_out.size(); ++other)
      is_left_out[other] = change_of(totals_.of(other)).shrank_by(limit_);
    for (std::size_t stack = 0; stack < paths_.size(); ++stack) {
      if (!has(stack, name)) continue;
      for (const Index frame : paths_[stack]) is_left_out[frame] = false;
    }
    const ByRun whole = comparison_.tally_if([&](std::size_t stack) {
      return !blame_.set_aside[stack] &&
             std::ranges::none_of(paths_[stack], [&](Index frame) { return is_left_out[frame]; });
    });
    const double rest =
        comparison_.sum_on(Side::base, whole).samples - comparison_.sum_on(Side::base, totals_.of(name)).samples;
    return rest >= least_samples && comparison_.estimator().measure(totals_.of(name), whole).beside_rest <= limit_;
  }

  const Comparison& comparison_;
  const Paths& paths_;
  double limit_;
  Blame blame_;
  std::set<Index> blamed_;
  NameTallies totals_;  // of what is not set aside
  std::vector<Index> candidates_;
  std::optional<ChangeEstimator> estimator_;  // for as many tests as those are
};

}  // namespace

Blame find_blame(const Comparison& comparison, double limit) { return Search(comparison, limit).run(); }

MainCause find_main_cause(const Comparison& comparison, double limit) {
  constexpr Index outside = UINT32_MAX;
  std::map<Index, ByRun> by_owner;
  for (std::size_t stack = 0; stack < comparison.paths().size(); ++stack) {
    const Index owner = owner_of(comparison, stack).value_or(outside);
    comparison.add(stack, by_owner.try_emplace(owner, comparison.runs().count).first->second);
  }
  const double least = std::max(nearly_all * comparison.overall().growth, limit);
  for (const auto& [name, tallies] : by_owner) {
    Change change = comparison.estimator().measure(tallies, comparison.totals().whole());
    if (change.growth <= least) continue;
    if (name == outside) return {std::nullopt, true};
    // Its share cannot move, so only the spread of the runs tells of its noise.
    change.noise = change.noise_of_runs;
    return {describe_culprit(comparison, name, change)};
  }
  return {};
}

}  // namespace sampler::output
