#include "output/gate/outcome.h"

namespace sampler::output {
namespace {

Runs folded(Runs runs, const Folding& folding, const TextOptions& text) {
  fold(runs.profile, folding, text.own);
  return runs;
}

}  // namespace

Outcome::Outcome(Runs runs, const TextOptions& text, const Folding& folding, std::optional<double> limit)
    : runs_(folded(std::move(runs), {folding.names}, text)), whole_(runs_, {.by = text.by, .own = text.own}) {
  if (limit) judgement_ = judge(whole_, *limit);
  if (!folding.libraries) return;
  folded_runs_ = folded(runs_, {.libraries = true}, text);
  shown_.emplace(folded_runs_, TextOptions{.by = text.by, .own = text.own});
}

}  // namespace sampler::output
