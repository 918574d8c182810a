#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/reading.h"
#include "output/reports/report_writer.h"
#include "output/timeline/timeline_writer.h"

namespace sampler::cli {

int report_command(const ReadOptions& reading, const ReportCommandOptions& options) {
  const Selected read = read_selected(reading.paths, reading.selection, options.table.text, options.timeline);
  const output::Style style = style_for(reading.style);
  // A script gets all, and a person one screen.
  const std::size_t usual_top = reading.style == output::Style::Kind::json ? 0 : 10;
  const std::size_t top = options.has_top ? options.table.cutoff.top : usual_top;
  print(options.timeline ? output::write_timeline(read.profile, read.kept, top, style)
                         : output::write_report(read.profile, read.kept, options.table, style));
  return exit_status::done;
}

}  // namespace sampler::cli
