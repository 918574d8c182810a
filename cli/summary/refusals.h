#pragma once

#include "attach/process_selector.h"

namespace sampler::cli {

// Names the processes that were not sampled, and says why.
void warn_of_refusals(const attach::Refusals& refusals);

}  // namespace sampler::cli
