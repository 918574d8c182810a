#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/recorder/recorder.h"
#include "cli/units.h"

namespace sampler::cli {

int attach_command(const TargetWords& words, const RecordOptions& options) {
  Recorder recorder(options);
  const Targets targets = recorder.open(words);
  const auto& duration = options.sampling.duration;
  const std::string_view ending = !options.sampling.selector.is_empty() ? ""
                                  : targets.processes.size() > 1        ? " or the last one's exit"
                                                                        : " or its exit";
  log::info(
      fmt::format("Recording {} {}", targets.description,
                  duration ? "for " + format_time(seconds(*duration)) : fmt::format("until Ctrl-C{}", ending)));
  recorder.record(targets, {.has_progress_line = true});
  return exit_status::done;
}

}  // namespace sampler::cli
