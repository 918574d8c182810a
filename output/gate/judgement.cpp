#include "output/gate/judgement.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "output/profile/frames.h"

namespace sampler::output {
namespace {

using Reason = Judgement::Reason;

// A pass rules out a growth of this many times the limit. To rule out the limit itself would take four times the
// samples.
constexpr double slack = 2;

std::optional<Culprit> most_doubtful(const Comparison& comparison, const Blame& blame, double limit) {
  const NameTallies totals = comparison.totals_without(blame.set_aside);
  std::optional<Culprit> found;
  for (Index name = 0; name < comparison.names().size(); ++name) {
    const Change change = comparison.estimator().measure(totals.of(name), totals.whole());
    const bool is_own = comparison.is_own(name);
    // For a large part, `beside_rest` swings with the small rest that it is measured by.
    const bool looks_grown = change.beside_rest > limit && (change.share < 0.5 || change.share_moved > 0);
    const bool is_doubtful = change.has_rest && change.share > 0 && (looks_grown || change.at_most > slack * limit);
    if (is_doubtful &&
        (!found || std::pair(is_own, change.at_most) > std::pair(found->is_own, found->change.at_most)))
      found = {comparison.names()[name], change, "", comparison.home_of(name), is_own};
  }
  return found;
}

// Inlining, and the ways in which tasks go on, move events from function to function between runs of the same code.
// The total stays, so it decides, and functions only explain it.
Judgement judge_events(const Comparison& comparison, Judgement too_few) {
  const double limit = too_few.limit;
  const Change overall = comparison.overall();
  if (!comparison.runs().base_lacks_events && overall.growth - overall.noise > limit) {
    Blame blame = find_blame(comparison, limit);
    return {limit, Verdict::fail, blame.culprits.empty() ? Reason::everything_grew : Reason::function_grew,
            std::move(blame.culprits)};
  }
  if (comparison.runs().base_lacks_events || comparison.runs().new_lacks_events)
    return {limit, Verdict::cannot_judge, Reason::events_missing};
  if (overall.growth <= limit && overall.at_most <= slack * limit)
    return {limit, Verdict::pass, Reason::total_kept};
  return overall.noise > slack * limit ? std::move(too_few)
                                       : Judgement{limit, Verdict::cannot_judge, Reason::everything_in_doubt};
}

}  // namespace

Judgement judge(const Comparison& comparison, double limit) {
  const ByRun& whole = comparison.totals().whole();
  const double samples =
      std::min(comparison.sum_on(Side::base, whole).samples, comparison.sum_on(Side::changed, whole).samples);
  const double coarseness = comparison.estimator().resolution(whole) / (slack * limit);
  Judgement too_few = {limit,
                       Verdict::cannot_judge,
                       Reason::too_few_samples,
                       {},
                       std::max(2 * std::max(samples, 10.0) * coarseness * coarseness, 2 * fewest_samples)};
  if (comparison.runs().profile.measure.is_events()) return judge_events(comparison, too_few);
  if (samples < fewest_samples) return too_few;

  Blame blame = find_blame(comparison, limit);
  if (!blame.culprits.empty()) return {limit, Verdict::fail, Reason::function_grew, std::move(blame.culprits)};
  const Change overall = comparison.overall();
  if (overall.is_repeated && overall.growth - overall.noise_of_runs > limit) {
    MainCause cause = find_main_cause(comparison, limit);
    if (cause.function) return {limit, Verdict::fail, Reason::function_grew, {std::move(*cause.function)}};
    return {limit, Verdict::fail, cause.is_outside_own_code ? Reason::unseen_code_grew : Reason::everything_grew};
  }

  if (coarseness > 1) return too_few;
  if (auto doubtful = most_doubtful(comparison, blame, limit))
    return {limit, Verdict::cannot_judge, Reason::function_in_doubt, {std::move(*doubtful)}};
  const double drift = std::max(usual_drift, slack * limit);
  const bool is_unclear = overall.is_repeated
                              ? overall.growth > limit || overall.growth + overall.noise_of_runs > drift
                              : overall.growth > drift;
  if (is_unclear) return {limit, Verdict::cannot_judge, Reason::everything_in_doubt};
  return {limit};
}

}  // namespace sampler::output
