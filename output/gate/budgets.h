#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "output/gate/verdict.h"
#include "output/query/grouping.h"
#include "output/query/pattern.h"

namespace sampler::output {

// The share of the time that the names which match may take, with their callees.
struct Budget {
  Pattern names;
  double limit = 0;
};

// "REGEX<=N%". Throws Error.
Budget parse_budget(std::string_view text);

// One a line, with blank lines and # comments. Throws Error, which names the line.
std::vector<Budget> parse_budgets(std::string_view file);

struct BudgetResult {
  Budget budget;
  double share = 0;
  double noise = 0;
  Verdict verdict = Verdict::pass;
  std::string reason;
  std::string largest;  // of the names that match; empty if none does
};

std::vector<BudgetResult> check_budgets(const Profile& profile, const TextOptions& options,
                                        const std::vector<Budget>& budgets);

Verdict verdict_on(const std::vector<BudgetResult>& spendings);

}  // namespace sampler::output
