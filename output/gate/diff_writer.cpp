#include "output/gate/diff_writer.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "output/gate/reason.h"
#include "output/profile/amounts.h"
#include "output/profile/measures.h"

namespace sampler::output {
namespace {

using Json = nlohmann::ordered_json;
using Reason = Judgement::Reason;

std::string signed_share(double share) {
  return std::abs(share) < 0.0005 ? "0.0%" : fmt::format("{:+.1f}%", 100 * share);
}

// A slowdown that no function has more than its part of.
std::string note_on_runner(const Comparison& comparison, const std::optional<Judgement>& judgement) {
  constexpr double worth_telling = 0.05;
  const Change overall = comparison.overall();
  const double least = judgement ? judgement->limit : worth_telling;
  const bool is_explained =
      judgement ? judgement->reason != Reason::none_grew : !find_blame(comparison, least).culprits.empty();
  if (overall.is_repeated || overall.base <= 0 || overall.growth <= least || is_explained) return {};
  return fmt::format(
      "Everything took {:.1f}% longer. With one run on a side that may be a slower runner; folders of repeated "
      "runs can tell.",
      100 * overall.growth);
}

// The verdict tests fewer functions than the table, so it can be sure of one that the table is not.
bool is_blamed(const Comparison::Row& row, const std::optional<Judgement>& judgement) {
  return judgement && judgement->verdict == Verdict::fail &&
         std::ranges::any_of(judgement->functions, [&](const Culprit& culprit) {
           return culprit.name == row.name && culprit.home.qualifier == row.home.qualifier;
         });
}

Json change_json(const Change& change) {
  return {
      {"base", change.base}, {"new", change.changed}, {"change", change.growth}, {"noise", change.least_noise()}};
}

void add_home(const Home& home, Json& entry) {
  if (!home.module.empty()) entry["module"] = home.module;
  if (!home.file.empty()) entry["file"] = home.file;
}

std::string as_json(const Comparison& comparison, const std::optional<Judgement>& judgement, const Cutoff& cutoff) {
  const Change overall = comparison.overall();
  const auto side_json = [&](Side side, double weight) {
    const auto samples = static_cast<std::uint64_t>(comparison.sum_on(side, comparison.totals().whole()).samples);
    return Json{{"runs", comparison.runs().count_on(side)}, {"samples", samples}, {"weight", weight}};
  };
  Json blamed = Json::array();
  if (judgement && judgement->verdict == Verdict::fail) {
    for (const Culprit& culprit : judgement->functions) {
      blamed.emplace_back(Json{{"name", culprit.name}}).update(change_json(culprit.change));
      blamed.back()["under"] = culprit.under.empty() ? Json() : Json(culprit.under);
      blamed.back()["own"] = culprit.is_own;
      blamed.back()["call"] = culprit.call.empty() ? Json() : Json(culprit.call);
      blamed.back()["line"] = culprit.line == 0 ? Json() : Json(culprit.line);
      add_home(culprit.home, blamed.back());
    }
  }
  Json rows = Json::array();
  for (const Comparison::Row& row : comparison.rows(cutoff)) {
    rows.push_back({{"name", row.name},
                    {"self", change_json(row.self)},
                    {"total", change_json(row.total)},
                    {"finding", row.finding().empty() ? Json() : Json(row.finding())}});
    add_home(row.home, rows.back());
  }
  const std::string note = note_on_runner(comparison, judgement);
  const Json json = {
      {"verdict", judgement ? Json(name_of(judgement->verdict)) : Json()},
      {"reason", judgement ? Json(reason_for(comparison, *judgement, {.full_names = true})) : Json()},
      {"limit", judgement ? Json(judgement->limit) : Json()},
      {"blamed", std::move(blamed)},
      {"note", note.empty() ? Json() : Json(note)},
      {"measure", comparison.runs().profile.measure.name},
      {"unit", comparison.runs().profile.measure.unit},
      {"base", side_json(Side::base, overall.base)},
      {"new", side_json(Side::changed, overall.changed)},
      {"change", overall.growth},
      {"noise", overall.is_repeated ? Json(overall.noise_of_runs) : Json()},
      {"by", name_of(comparison.key())},
      {"rows", std::move(rows)}};
  return json.dump(2) + "\n";
}

}  // namespace

std::string describe_totals(const Runs& runs, const Change& overall) {
  const Measure& measure = runs.profile.measure;
  const auto side_text = [&](Side side, double weight) {
    const std::size_t count = runs.count_on(side);
    const std::string amount =
        format_weight(measure, weight) +
        (measure.is_samples() || measure.name == event::exceptions ? " " + std::string(title_of(measure)) : "");
    return count > 1 ? fmt::format("{} (mean of {} runs)", amount, count) : amount;
  };
  // The margin is a share of the base.
  const std::string noise = overall.is_repeated && overall.base > 0 ? margin_text(overall.noise_of_runs) : "";
  return fmt::format("Base {}, new {}{}{}", side_text(Side::base, overall.base),
                     side_text(Side::changed, overall.changed),
                     overall.base > 0 ? ": " + signed_share(overall.growth) : "", noise.empty() ? "" : " " + noise);
}

std::string verdict_line(const Comparison& comparison, const Judgement& judgement, const Style& style) {
  return verdict_line(judgement.verdict, reason_for(comparison, judgement, style), style);
}

std::string write_diff(const Comparison& comparison, const std::optional<Judgement>& judgement,
                       const Cutoff& cutoff, const Style& style) {
  if (style.kind == Style::Kind::json) return as_json(comparison, judgement, cutoff);
  const Measure& measure = comparison.runs().profile.measure;
  Table table(
      {"self", "noise", "total", "base self", "new self", "finding", std::string(name_of(comparison.key()))},
      names_code(comparison.key()));
  for (const Comparison::Row& row : comparison.rows(cutoff)) {
    const auto change = [&](const Change& of) {
      return comparison.estimator().base_total() > 0 ? signed_share(of.growth) : "";
    };
    table.add({change(row.self), change(row.self).empty() ? "" : margin_text(row.self.least_noise()),
               change(row.total), format_weight(measure, row.self.base), format_weight(measure, row.self.changed),
               std::string(row.finding().empty() && is_blamed(row, judgement) ? "slower" : row.finding())},
              qualified(row.name, row.home));
  }
  std::vector<std::string> parts = {describe_totals(comparison.runs(), comparison.overall()) + "\n",
                                    table.write(style)};
  if (const std::string note = note_on_runner(comparison, judgement); !note.empty()) parts.push_back(note + "\n");
  std::erase(parts, "");
  const std::string body = fmt::format("{}", fmt::join(parts, "\n"));
  return judgement ? with_verdict(body, verdict_line(comparison, *judgement, style), style) : body;
}

}  // namespace sampler::output
