#pragma once

#include <string>
#include <vector>

#include "output/gate/blame.h"
#include "output/gate/verdict.h"

namespace sampler::output {

struct Judgement {
  enum class Reason : std::uint8_t {
    none_grew,
    total_kept,
    function_grew,
    everything_grew,
    unseen_code_grew,
    too_few_samples,
    events_missing,
    function_in_doubt,
    everything_in_doubt,
  };

  double limit = 0;
  Verdict verdict = Verdict::pass;
  Reason reason = Reason::none_grew;
  std::vector<Culprit> functions;  // to blame, or the one in doubt
  double samples_needed = 0;       // a side, if there are too few
};

// Whether anything grew by more than `limit` of the base's total.
Judgement judge(const Comparison& comparison, double limit);

}  // namespace sampler::output
