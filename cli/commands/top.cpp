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

  const auto show = [&](const output::Profile& profile, attach::Duration length) {
    table.add(ThreadTotals(profile, length));
  };
  recorder.record(process->id(), process, {.view = show, .close = [&] { table.close(); }});
  return exit_status::done;
}

}  // namespace sampler::cli
