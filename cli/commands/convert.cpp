#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/reading.h"
#include "cli/exit_status.h"
#include "cli/export/destinations.h"
#include "cli/log.h"
#include "output/profile/amounts.h"

namespace sampler::cli {

int convert_command(const ReadOptions& reading, const OutputOptions& files) {
  const Destinations destinations(files);
  Selected read = read_selected(reading.paths, reading.selection, files.text, true);
  output::fold(read.profile, {reading.folding.names, reading.folding.libraries, true}, files.text.own);
  const Destinations::Saved saved = destinations.save_named(read.profile);
  if (!saved.files.empty())
    log::info(fmt::format("Wrote {} ({})", fmt::join(saved.files, ", "), output::describe_size(read.profile)));
  if (saved.failure) throw output::Error(*saved.failure);
  return exit_status::done;
}

}  // namespace sampler::cli
