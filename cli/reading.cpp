#include "cli/reading.h"

#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/recorder/trace_import.h"
#include "cli/terminal.h"
#include "output/input.h"
#include "output/io/files.h"

namespace sampler::cli {

Selected read_selected(const std::vector<std::string>& paths, const output::Selection& selection, output::Key key) {
  Selected read = {output::read_merged(paths, log::warning, import_trace)};
  output::require_data(read.profile, key);
  read.kept = output::select(read.profile, selection);
  if (read.kept == 0) log::warning("no stack passes the filters");
  return read;
}

output::Style style_for(output::Style::Kind kind) {
  constexpr std::size_t least_useful = 60;
  const std::size_t width = terminal_width(Stream::out);
  return {kind, width < least_useful ? 0 : width};
}

void print(std::string_view answer) { output::write_file(std::string(output::standard_output), answer); }

int conclude(output::Verdict verdict, const std::string& line, output::Style::Kind kind) {
  if (kind != output::Style::Kind::text) log::info(line);
  switch (verdict) {
    case output::Verdict::fail: return exit_status::gate_failed;
    case output::Verdict::cannot_judge: return exit_status::cannot_judge;
    case output::Verdict::pass: break;
  }
  return exit_status::done;
}

}  // namespace sampler::cli
