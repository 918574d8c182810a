#pragma once

#include <optional>
#include <string>

#include "output/gate/judgement.h"
#include "output/reports/table.h"

namespace sampler::output {

// "Base 1.2 s (mean of 5 runs), new 1.3 s (mean of 5 runs): +8.3% ±2.0"
std::string describe_totals(const Runs& runs, const Change& overall);

std::string write_diff(const Comparison& comparison, const std::optional<Judgement>& judgement,
                       const Cutoff& cutoff, const Style& style);

// "fail: checksum grew by ..."
std::string verdict_line(const Comparison& comparison, const Judgement& judgement, const Style& style = {});

}  // namespace sampler::output
