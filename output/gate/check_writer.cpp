#include "output/gate/check_writer.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "output/profile/amounts.h"

namespace sampler::output {
namespace {

std::string reason_for(const std::vector<BudgetResult>& spendings, const Style& style) {
  const Verdict verdict = verdict_on(spendings);
  if (verdict == Verdict::pass) return spendings.size() == 1 ? "the budget is kept" : "every budget is kept";
  std::vector<std::string> parts;
  for (const BudgetResult& spending : spendings) {
    if (spending.verdict != verdict) continue;
    const std::string& pattern = spending.budget.names.text();
    std::string part = styled_name(pattern, style);
    if (verdict == Verdict::fail) {
      part +=
          fmt::format(" takes {}, over its {}", format_share(spending.share), format_limit(spending.budget.limit));
      if (spending.largest != pattern)
        part += fmt::format(" (most in {})", styled_function(spending.largest, style));
    } else {
      part += fmt::format(" ({})", spending.reason);
    }
    parts.push_back(std::move(part));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string as_json(const Profile& profile, const std::vector<BudgetResult>& spendings) {
  using Json = nlohmann::ordered_json;
  Json budgets = Json::array();
  for (const BudgetResult& spending : spendings) {
    budgets.push_back({{"pattern", spending.budget.names.text()},
                       {"limit", spending.budget.limit},
                       {"share", spending.share},
                       {"noise", spending.noise},
                       {"verdict", name_of(spending.verdict)},
                       {"reason", spending.reason},
                       {"largest", spending.largest.empty() ? Json() : Json(spending.largest)}});
  }
  const Json json = {{"verdict", name_of(verdict_on(spendings))},
                     {"reason", reason_for(spendings, {.full_names = true})},
                     {"samples", total_samples(profile)},
                     {"budgets", std::move(budgets)}};
  return json.dump(2) + "\n";
}

}  // namespace

std::string verdict_line(const std::vector<BudgetResult>& spendings, const Style& style) {
  return verdict_line(verdict_on(spendings), reason_for(spendings, style), style);
}

std::string write_check(const Profile& profile, const std::vector<BudgetResult>& spendings, const Style& style) {
  if (style.kind == Style::Kind::json) return as_json(profile, spendings);
  Table table({"share", "", "budget", "verdict", "pattern"});
  for (const BudgetResult& spending : spendings) {
    const bool matches = !spending.largest.empty();
    table.add({matches ? format_share(spending.share) : "-", matches ? margin_text(spending.noise) : "",
               format_limit(spending.budget.limit), std::string(name_of(spending.verdict))},
              spending.budget.names.text());
  }
  return with_verdict(describe_size(profile) + "\n\n" + table.write(style), verdict_line(spendings, style), style);
}

}  // namespace sampler::output
