#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/reading.h"
#include "output/reports/report_writer.h"

namespace sampler::cli {

int report_command(const ReadOptions& reading, const output::ReportOptions& report) {
  const Selected read = read_selected(reading.paths, reading.selection, report.text.by);
  print(output::write_report(read.profile, read.kept, report, style_for(reading.style)));
  return exit_status::done;
}

}  // namespace sampler::cli
