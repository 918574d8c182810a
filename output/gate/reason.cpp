#include "output/gate/reason.h"

#include <fmt/format.h>

#include <cmath>

#include "output/profile/amounts.h"
#include "output/profile/frames.h"
#include "output/profile/measures.h"

namespace sampler::output {
namespace {

std::string with_noise(double growth, double noise) {
  const std::string margin = margin_text(noise);
  return fmt::format("{:.1f}%{}{}", 100 * growth, margin.empty() ? "" : " ", margin);
}

// The names that are told of each culprit, shortened together.
class CulpritNames {
 public:
  CulpritNames(const std::vector<Culprit>& culprits, const Style& style) {
    for (const Culprit& culprit : culprits)
      texts_.insert(texts_.end(), {qualified(culprit.name, culprit.home), culprit.under, culprit.call});
    texts_ = styled_functions(texts_, style);
  }

  const std::string& name(std::size_t culprit) const { return texts_[3 * culprit]; }
  const std::string& under(std::size_t culprit) const { return texts_[3 * culprit + 1]; }
  const std::string& call(std::size_t culprit) const { return texts_[3 * culprit + 2]; }

 private:
  std::vector<std::string> texts_;
};

// Sentences that say where to look, or that this cannot be seen.
std::string details_of(const std::vector<Culprit>& culprits, const CulpritNames& names, const Style& style) {
  constexpr std::size_t most_told = 3;
  std::string text;
  for (std::size_t index = 0; index < std::min(culprits.size(), most_told); ++index) {
    const Culprit& culprit = culprits[index];
    const std::string& name = names.name(index);
    if (!culprit.is_own) {
      text += fmt::format(
          ". {} is not the program's own code, and no one function of the program explains its growth", name);
    } else if (is_offset(culprit.name)) {
      text += fmt::format(". {} is code with no symbols, so the function that grew cannot be seen", name);
    } else if (!culprit.call.empty()) {
      const std::string place = styled_name(fmt::format("{}:{}", base_name(culprit.file), culprit.line), style);
      text += fmt::format(". {} is in {} to {}{}",
                          culprits.size() == 1 ? "Most of that" : "Most of the growth of " + name,
                          culprit.is_call_direct ? "its call" : "its callees' calls", names.call(index),
                          culprit.line != 0 ? ", at " + place : "");
    }
  }
  return text;
}

// People misread a share of the total as the function's own growth.
std::string own_change_of(const Judgement& judgement, const CulpritNames& names, const Measure& measure) {
  const Change& change = judgement.functions.front().change;
  if (change.base <= 0) return {};
  return fmt::format(". {} went from {} to {} ({:+.0f}%)", judgement.functions.size() == 1 ? "It" : names.name(0),
                     format_weight(measure, change.base), format_weight(measure, change.changed),
                     100 * (change.changed / change.base - 1));
}

}  // namespace

std::string reason_for(const Comparison& comparison, const Judgement& judgement, const Style& style) {
  using Reason = Judgement::Reason;
  const Change overall = comparison.overall();
  const Measure& measure = comparison.runs().profile.measure;
  const std::string limit = format_limit(judgement.limit);
  const CulpritNames names(judgement.functions, style);
  if (judgement.reason == Reason::function_grew && overall.base <= 0) {
    return fmt::format("the base has none, and {} has {}", names.name(0),
                       format_weight(measure, judgement.functions.front().change.changed));
  }
  std::vector<std::string> growths;
  growths.reserve(judgement.functions.size());
  for (const Culprit& culprit : judgement.functions) {
    const std::size_t index = growths.size();
    growths.push_back(
        fmt::format("{}{} by {}{}", names.name(index), index == 0 ? " grew" : "",
                    with_noise(culprit.change.growth, culprit.change.least_noise()),
                    culprit.under.empty() ? "" : fmt::format(" (most under {})", names.under(index))));
  }
  switch (judgement.reason) {
    case Reason::none_grew: return fmt::format("no {} grew by more than {}", name_of(comparison.key()), limit);
    case Reason::total_kept: return fmt::format("the total grew by no more than {}", limit);
    case Reason::function_grew:
      return fmt::format("{} of the base's total; the limit is {}{}{}", fmt::join(growths, " and "), limit,
                         own_change_of(judgement, names, measure), details_of(judgement.functions, names, style));
    case Reason::unseen_code_grew:
      return fmt::format(
          "the total grew by {}; the limit is {}. The growth is in stacks that have none of the program's own "
          "functions, so its cause cannot be seen",
          with_noise(overall.growth, overall.noise_of_runs), limit);
    case Reason::everything_grew:
      return fmt::format("{}, by {} in all; the limit is {}. No one function explains it",
                         measure.is_events() ? "the total grew" : "everything grew",
                         with_noise(overall.growth, overall.noise_of_runs), limit);
    case Reason::too_few_samples:
      return fmt::format(
          "too few samples for a limit of {}; record about {} a side, with a longer job{}", limit,
          format_count(static_cast<std::uint64_t>(std::ceil(std::min(judgement.samples_needed, 1e15) / 100)) * 100,
                       ""),
          measure.is_events() ? "" : " or a faster --rate");
    case Reason::events_missing: return lacking_events_text;
    case Reason::function_in_doubt:
      return fmt::format("{}, and noise leaves open whether that is over {}; record longer, or more runs",
                         growths.front(), limit);
    case Reason::everything_in_doubt: break;
  }
  if (overall.is_repeated) {
    return fmt::format("too much noise: the total changed by {}, and the limit is {}; record more runs",
                       with_noise(overall.growth, overall.noise_of_runs), limit);
  }
  return fmt::format(
      "everything grew, by {:.1f}% in all, but that may be the runner; give repeated runs of each side",
      100 * overall.growth);
}

}  // namespace sampler::output
