#pragma once

#include <string>

#include "output/gate/budgets.h"
#include "output/reports/table.h"

namespace sampler::output {

std::string write_check(const Profile& profile, const std::vector<BudgetResult>& spendings, const Style& style);

// "fail: malloc|free takes 14.2% ..."
std::string verdict_line(const std::vector<BudgetResult>& spendings, const Style& style = {});

}  // namespace sampler::output
