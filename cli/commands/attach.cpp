#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/recorder/recorder.h"
#include "cli/units.h"

namespace sampler::cli {

int attach_command(const std::string& target, const RecordOptions& options) {
  Recorder recorder(options);
  const auto process = recorder.open(target);
  const auto& duration = options.sampling.duration;
  log::info(fmt::format("Recording process {} {}", process->id(),
                        duration ? "for " + format_time(seconds(*duration)) : "until Ctrl-C or its exit"));
  recorder.record(process->id(), process, {.has_progress_line = true});
  return exit_status::done;
}

}  // namespace sampler::cli
