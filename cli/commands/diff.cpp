#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/reading.h"
#include "cli/recorder/trace_import.h"
#include "cli/usage_error.h"
#include "output/flamegraph/flamegraph.h"
#include "output/gate/diff_writer.h"
#include "output/input.h"
#include "output/io/files.h"

namespace sampler::cli {
namespace {

using Draw = std::string (*)(const output::GraphInput&);

Draw drawer_for(const std::string& path, const std::string& format_name) {
  const output::Format* format =
      format_name.empty() ? output::format_of_path(path) : output::format_named(format_name);
  if (path == output::standard_output || format == nullptr || (format->name != "html" && format->name != "svg")) {
    throw UsageError(fmt::format("`diff -o` writes a flame graph, and cannot write '{}'{}", path,
                                 format_name.empty() ? "" : " as " + format_name),
                     "name an .html or .svg file; the table, --json and --markdown go to stdout");
  }
  return format->name == "html" ? output::write_html : output::write_svg;
}

output::Runs read_runs(const ReadOptions& reading, output::Key key) {
  output::RunCollector collector;
  for (const output::Side side : {output::Side::base, output::Side::changed}) {
    const auto take = [&](output::Profile run) {
      output::require_data(run, key);
      output::select(run, reading.selection);
      collector.add(side, std::move(run));
    };
    output::for_each_profile(reading.paths.at(static_cast<std::size_t>(side)), take, log::warning, import_trace);
  }
  return collector.take();
}

}  // namespace

int diff_command(const ReadOptions& reading, const DiffOptions& options) {
  const OutputOptions& graphs = options.graphs;
  if (reading.paths.size() != 2) {
    throw UsageError(fmt::format("`diff` takes two sides, and was given {}", reading.paths.size()),
                     "give BASE and NEW; for repeated runs, name their folder and not its files");
  }
  for (const std::string& path : graphs.paths) {
    drawer_for(path, graphs.format);
    output::check_writable(path);
  }
  const output::Runs runs = read_runs(reading, graphs.text.by);
  const output::Comparison comparison(runs, {.by = graphs.text.by});
  std::optional<output::Judgement> judgement;
  if (options.fail_above) judgement = output::judge(comparison, *options.fail_above);

  for (const std::string& path : graphs.paths)
    output::write_file(path, drawer_for(path, graphs.format)({runs.profile, graphs.text, &runs}));
  print(output::write_diff(comparison, judgement, options.cutoff, style_for(reading.style)));
  if (!judgement) return exit_status::done;
  return conclude(judgement->verdict, output::verdict_line(comparison, *judgement), reading.style);
}

}  // namespace sampler::cli
