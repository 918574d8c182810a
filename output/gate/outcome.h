#pragma once

#include <optional>

#include "output/gate/judgement.h"
#include "output/query/folding.h"

namespace sampler::output {

// A comparison that has been judged. If the libraries are folded, that is only in what is shown, so that the
// verdict can still name the library's function that grew.
class Outcome {
 public:
  Outcome(Runs runs, const TextOptions& text, const Folding& folding, std::optional<double> limit);
  Outcome(const Outcome&) = delete;
  Outcome& operator=(const Outcome&) = delete;

  const Comparison& shown() const { return shown_ ? *shown_ : whole_; }
  const Runs& whole_runs() const { return runs_; }
  const std::optional<Judgement>& judgement() const { return judgement_; }

 private:
  Runs runs_;
  Comparison whole_;
  std::optional<Judgement> judgement_;
  Runs folded_runs_;
  std::optional<Comparison> shown_;
};

}  // namespace sampler::output
