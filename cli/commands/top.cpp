#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/recorder/recorder.h"
#include "cli/signals.h"
#include "cli/top/live_table.h"

namespace sampler::cli {

int top_command(const std::string& target, const RecordOptions& options) {
  Recorder recorder(options);
  const auto process = recorder.open(target);
  Screen::check();
  LiveTable table(TopView(fmt::format("Process {}", process->id()),
                          options.sampling.mode == attach::Mode::cpu ? "cpu" : "wall"));

  attach::Time shown = attach::Clock::now() + options.sampling.delay;
  attach::Duration pause = std::chrono::milliseconds(400);
  const auto show = [&](Recording& recording) {
    const attach::Time start = attach::Clock::now();
    if (start < shown + pause) return;
    table.add(Activity(recording.latest(), start - shown));
    shown = start;
    // Less often if it is slow, so that the table takes no more than a tenth of a core.
    pause = std::max<attach::Duration>(std::chrono::milliseconds(900), 10 * (attach::Clock::now() - start));
  };
  recorder.record(process->id(), process, {show, [&] { table.close(); }});
  return exit_status::done;
}

}  // namespace sampler::cli
