#include <fmt/core.h>

#include <cmath>

#include "cli/commands/commands.h"
#include "cli/commands/reading.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/recorder/trace_import.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/flamegraph/flamegraph.h"
#include "output/gate/diff_writer.h"
#include "output/gate/outcome.h"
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

void add_run(output::RunCollector& collector, output::Side side, output::Profile run, const ReadOptions& reading,
             const output::TextOptions& text) {
  output::choose_measure(run, text);
  output::require_data(run, text.by);
  output::select(run, reading.selection);
  collector.add(side, std::move(run));
}

[[noreturn]] void refuse_sides(std::size_t count) {
  throw UsageError(
      fmt::format("`diff` takes two sides, and was given {}", count),
      "give BASE and NEW, a differential folded file, or one profile with --from or --to; for repeated "
      "runs, name their folder and not its files");
}

output::Runs read_runs(const ReadOptions& reading, const output::TextOptions& text) {
  const bool is_one_file = reading.paths.size() == 1;
  auto sides = is_one_file ? output::read_differential(reading.paths.front()) : std::nullopt;
  if (is_one_file && !sides) refuse_sides(1);
  output::RunCollector collector;
  for (const output::Side side : {output::Side::base, output::Side::changed}) {
    const auto index = static_cast<std::size_t>(side);
    const auto take = [&](output::Profile run) { add_run(collector, side, std::move(run), reading, text); };
    if (sides) take(std::move(sides->at(index)));
    if (!sides) output::for_each_profile(reading.paths.at(index), take, log::warning, import_trace, text.measure);
  }
  return collector.take();
}

// Spans of different lengths are compared by what they do in the same time.
void scale_to_length(output::Profile& base, const output::Profile& changed) {
  if (base.duration.count() == 0 || changed.duration.count() == 0) {
    throw output::Error(
        fmt::format("the {} span holds none of the recording", base.duration.count() == 0 ? "base's" : "new"),
        "`sampler report --timeline` shows when it began and ended");
  }
  const double factor = seconds(changed.duration) / seconds(base.duration);
  base.timeline.reset();
  for (output::Stack& stack : base.stacks) {
    const double weight = std::min(static_cast<double>(stack.weight) * factor, static_cast<double>(INT64_MAX / 2));
    stack.weight = std::llround(weight);
  }
  if (std::abs(factor - 1) < 0.001) return;
  log::info(fmt::format("The base is {} long, and is scaled to the {} of the new span",
                        format_time(seconds(base.duration)), format_time(seconds(changed.duration))));
}

// Each side is one timeline, even if it is a folder. Without a span of its own, the base is the rest.
output::Runs read_spans(const ReadOptions& reading, const output::TimeRange& base_times,
                        const output::TextOptions& text) {
  const std::string& base_path = reading.paths.front();
  const std::string& new_path = reading.paths.back();
  if (base_path == new_path && output::is_stream(base_path))
    throw UsageError("`diff` reads a profile twice to compare its spans", "save it to a file first");
  output::Profile changed = read_selected({new_path}, reading.selection, text, true).profile;
  output::require_timeline(changed, "a comparison of spans");
  output::Selection selection = reading.selection;
  selection.times = base_times;
  output::Profile base = read_selected({base_path}, selection, text, true).profile;
  if (!base_times.is_given()) {
    const output::Span span = output::span_of(base, reading.selection.times);
    output::select_spans(base, {{INT64_MIN, span.start}, {span.end, INT64_MAX}});
    base.filters = changed.filters;
  }
  scale_to_length(base, changed);
  output::RunCollector collector;
  collector.add(output::Side::base, std::move(base));
  collector.add(output::Side::changed, std::move(changed));
  return collector.take();
}

}  // namespace

int diff_command(const ReadOptions& reading, const DiffOptions& options) {
  const OutputOptions& graphs = options.graphs;
  const bool compares_spans =
      options.base_times.is_given() || (reading.paths.size() == 1 && reading.selection.times.is_given());
  if (reading.paths.size() > 2) refuse_sides(reading.paths.size());
  for (const std::string& path : graphs.paths) {
    drawer_for(path, graphs.format);
    output::check_writable(path);
  }
  const output::Outcome outcome(
      compares_spans ? read_spans(reading, options.base_times, graphs.text) : read_runs(reading, graphs.text),
      graphs.text, reading.folding, options.fail_above);
  const output::Comparison& comparison = outcome.shown();
  const output::Runs& runs = comparison.runs();
  const std::optional<output::Judgement>& judgement = outcome.judgement();
  for (const std::string& path : graphs.paths)
    output::write_file(path, drawer_for(path, graphs.format)({runs.profile, graphs.text, &runs}));
  print(output::write_diff(comparison, judgement, options.cutoff, style_for(reading.style)));
  if (!judgement) return exit_status::done;
  return conclude(judgement->verdict, output::verdict_line(comparison, *judgement), reading.style);
}

}  // namespace sampler::cli
