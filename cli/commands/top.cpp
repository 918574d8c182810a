#include <cctype>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/recorder/recorder.h"
#include "cli/signals.h"
#include "cli/top/live_table.h"

namespace sampler::cli {

int top_command(const TargetWords& words, const RecordOptions& options) {
  Recorder recorder(options);
  const Targets targets = recorder.open(words);
  Screen::check();
  std::string heading = targets.description;
  heading.front() = static_cast<char>(std::toupper(heading.front()));
  LiveTable table(TopView(heading, options.sampling.mode == attach::Mode::cpu ? "cpu" : "wall"));

  const auto show = [&](const output::Profile& profile, attach::Duration length) {
    table.add(ThreadTotals(profile, length));
  };
  recorder.record(targets, {.view = show, .close = [&] { table.close(); }});
  return exit_status::done;
}

}  // namespace sampler::cli
