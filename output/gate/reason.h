#pragma once

#include <string>

#include "output/gate/judgement.h"
#include "output/reports/table.h"

namespace sampler::output {

// Why the verdict is what it is, in a sentence or a few.
std::string reason_for(const Comparison& comparison, const Judgement& judgement, const Style& style);

}  // namespace sampler::output
