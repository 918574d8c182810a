#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/commands/reading.h"
#include "cli/compare/turns.h"
#include "cli/log.h"
#include "cli/signals.h"
#include "cli/units.h"
#include "output/flamegraph/flamegraph.h"
#include "output/gate/diff_writer.h"
#include "output/gate/outcome.h"
#include "output/io/files.h"

namespace sampler::cli {
namespace {

// Every look at the runs is one more chance to be wrong, so a verdict is sure only when two in a row agree.
class VerdictWatch {
 public:
  // Reading all runs again takes time, so looks get rarer.
  bool is_due(std::size_t pairs) const { return pairs >= next_; }

  bool is_sure(output::Verdict verdict, std::size_t pairs) {
    next_ = pairs + 1 + pairs / 10;
    return std::exchange(last_, verdict) == verdict && verdict != output::Verdict::cannot_judge;
  }

 private:
  std::size_t next_ = 2;  // one run has no spread
  output::Verdict last_ = output::Verdict::cannot_judge;
};

// Returns what has ended it before the verdict was sure, or nothing.
std::string take_turns(Turns& turns, const ReadOptions& reading, const CompareOptions& options) {
  const attach::Clock::time_point start = attach::Clock::now();
  VerdictWatch watch;
  while (turns.run_pair()) {
    const std::size_t pairs = turns.pairs();
    if (watch.is_due(pairs)) {
      const output::Outcome outcome(turns.read(), options.text, {reading.folding.names}, options.fail_above);
      const output::Verdict verdict = outcome.judgement().value().verdict;
      log::info(fmt::format("{}; so far: {}", describe_totals(outcome.whole_runs(), outcome.shown().overall()),
                            name_of(verdict)));
      if (watch.is_sure(verdict, pairs)) return {};
    }
    const double spent = seconds(attach::Clock::now() - start);
    if (spent + spent / static_cast<double>(pairs) > seconds(options.time_budget))
      return fmt::format("the --time-budget of {} had no room for more", format_time(seconds(options.time_budget)));
    if (pairs == Turns::most_pairs) return "that is the limit";
  }
  return "it was interrupted";
}

}  // namespace

int compare_command(const ReadOptions& reading, const CompareOptions& options) {
  Turns turns(options);
  catch_stop_signals(true);
  const std::string early_end = take_turns(turns, reading, options);
  if (turns.pairs() == 0)
    throw output::Error("it was interrupted before each command had run once", "run it again");

  const output::Outcome outcome(turns.read(), options.text, {reading.folding.names, true}, options.fail_above);
  const output::Comparison& comparison = outcome.shown();
  const output::Judgement& judgement = outcome.judgement().value();
  const std::string ending =
      early_end.empty() ? ""
                        : fmt::format("Each command had {}: {}.", format_count(turns.pairs(), "run"), early_end);
  const output::Style markdown = {output::Style::Kind::markdown, 0, reading.style.full_names};
  output::write_file(turns.comment_path(), write_diff(comparison, judgement, options.cutoff, markdown) +
                                               (ending.empty() ? "" : "\n" + ending + "\n"));
  const output::Runs& runs = outcome.whole_runs();
  output::write_file(turns.page_path(), output::write_html({runs.profile, options.text, &runs}));
  if (!ending.empty()) log::info(ending);
  log::info(fmt::format("Wrote {} and {}; the profiles are in {} and {}", turns.comment_path(), turns.page_path(),
                        turns.folder_of(0), turns.folder_of(1)));
  log::info("");
  print(write_diff(comparison, judgement, options.cutoff, style_for(reading.style)));
  return conclude(judgement.verdict, verdict_line(comparison, judgement), reading.style);
}

}  // namespace sampler::cli
