#pragma once

#include <optional>
#include <string>

#include "output/gate/judgement.h"
#include "output/reports/table.h"

namespace sampler::output {

std::string write_diff(const Comparison& comparison, const std::optional<Judgement>& judgement,
                       const Cutoff& cutoff, const Style& style);

// "fail: checksum grew by ..."
std::string verdict_line(const Comparison& comparison, const Judgement& judgement, const Style& style = {});

}  // namespace sampler::output
