#include "cli/commands/commands.h"
#include "cli/commands/reading.h"
#include "cli/exit_status.h"
#include "output/reports/report_writer.h"
#include "output/source/source_writer.h"
#include "output/timeline/timeline_writer.h"

namespace sampler::cli {

int report_command(const ReadOptions& reading, const ReportCommandOptions& options) {
  using output::View;
  output::ReportOptions table = options.table;
  Selected read = read_selected(reading.paths, reading.selection, table.text, options.timeline);
  output::Folding folding = reading.folding;
  // In a table, --own would else have no effect.
  folding.libraries = folding.libraries || (!table.text.own.empty() && table.view != View::waits);
  output::fold(read.profile, folding, table.text.own);
  table.markers_last = folding.libraries;

  const output::Style style = style_for(reading.style);
  // A script gets all, and a person one screen.
  const auto top_or = [&](std::size_t usual) {
    return options.has_top ? table.cutoff.top : style.kind == output::Style::Kind::json ? 0 : usual;
  };
  if (options.timeline) {
    print(output::write_timeline(read.profile, read.kept, top_or(10), style));
  } else if (table.view == View::source) {
    table.cutoff.top = top_or(3);
    print(output::write_source(read.profile, read.kept, table, options.source_folders, style));
  } else {
    print(output::write_report(read.profile, read.kept, table, style));
  }
  return exit_status::done;
}

}  // namespace sampler::cli
