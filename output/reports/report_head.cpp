#include "output/reports/report_head.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "output/base/suggestions.h"
#include "output/base/text.h"
#include "output/profile/amounts.h"

namespace sampler::output {
namespace {

double share_outside_own_code(const Profile& profile) {
  const auto is_outside = [&](Index location) {
    return profile.functions[profile.locations[location].lines.front().function].name == marker::not_own;
  };
  Tally all;
  Tally outside;
  for (const Stack& stack : profile.stacks) {
    all += Tally(stack);
    // It may be beneath a wait.
    if (is_outside(stack.locations.front()) || (stack.locations.size() > 1 && is_outside(stack.locations[1])))
      outside += Tally(stack);
  }
  return share_of(outside, all);
}

}  // namespace

std::string report_heading(const Profile& profile, double kept) {
  std::string text = describe_size(profile);
  if (kept < 1) text += fmt::format("; the filters kept {} of the profile", format_share(kept));
  const double outside = share_outside_own_code(profile);
  if (outside >= 0.0005) text += fmt::format("; {} is outside the program's own code", format_share(outside));
  const bool may_be_cut = outside >= 0.5 && !profile.statistics;
  if (outside >= 0.99) text += " (--own says which code that is)";
  if (may_be_cut) text += ". Its stacks may lack their callers; perf needs `--call-graph dwarf`";
  return text + "\n";
}

nlohmann::ordered_json report_head(const Profile& profile, double kept, const ReportOptions& options) {
  constexpr std::array views = {"flat", "tree", "callers", "waits", "callees", "source"};
  return {{"samples", total_samples(profile)},
          {"measure", profile.measure.name},
          {"unit", profile.measure.unit},
          {"weight", total_weight(profile)},
          {"kept", kept},
          {"by", name_of(options.text.by)},
          {"view", views.at(static_cast<std::size_t>(options.view))},
          {"rows", nlohmann::ordered_json::array()}};
}

std::string nothing_matches(const Profile& profile, const Pattern& pattern, const Style& style) {
  constexpr std::string_view punctuation = " .:,;<>()[]{}*&/#$+";
  std::set<std::string_view> words;
  for (const Function& function : profile.functions) {
    const std::string_view name = function.name;
    for (std::size_t start = 0, end = 0; start < name.size(); start = end + 1) {
      end = std::min(name.find_first_of(punctuation, start), name.size());
      words.insert(name.substr(start, end - start));
    }
  }
  // A word that is there may be in no stack that the filters left.
  const auto meant =
      words.contains(pattern.text()) ? std::nullopt : nearest_choice(pattern.text(), {words.begin(), words.end()});
  return fmt::format("\nNothing matches {}{}\n", styled_name(printable(pattern.text()), style),
                     meant ? fmt::format("; did you mean {}?", styled_name(printable(*meant), style)) : "");
}

}  // namespace sampler::output
