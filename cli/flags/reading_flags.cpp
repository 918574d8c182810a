#include <fmt/format.h>

#include <charconv>

#include "cli/commands/commands.h"
#include "cli/flags/flags.h"
#include "cli/time_bounds.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/io/paths.h"
#include "output/io/text_file.h"

namespace sampler::cli::flags {
namespace {

using Style = output::Style::Kind;

std::size_t parse_number(std::string_view flag, Text text, const std::string& remedy) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  throw UsageError(fmt::format("{} '{}' is not a whole number", flag, text), remedy);
}

output::Key parse_key(Text text) {
  const auto* found = std::ranges::find(output::key_names, text);
  if (found != output::key_names.end()) return static_cast<output::Key>(found - output::key_names.begin());
  throw UsageError(fmt::format("there is no key '{}' for --by", text),
                   fmt::format("choose one of: {}", fmt::join(output::key_names, ", ")));
}

struct RangeFlags {
  const char* from;
  const char* from_help;
  const char* to;
  const char* to_help;
};

constexpr RangeFlags span_flags = {
    "--from", "Keep samples after this: from the start (2.5s), the end (-10s) or the clock (14:03:20)", "--to",
    "Keep samples before this; +300ms is that long after --from"};
constexpr RangeFlags base_span_flags = {"--base-from", "The start of the base's span, where it differs from --from",
                                        "--base-to", "The end of the base's span"};

void add_time_range(CLI::App& command, const RangeFlags& flags, output::TimeRange& range) {
  add_value(command, flags.from, "TIME", flags.from_help, [&](Text text) {
    range.from = parse_time_bound(flags.from, text);
    check_order(range);
  });
  add_value(command, flags.to, "TIME", flags.to_help, [&](Text text) {
    range.to = parse_time_bound(flags.to, text);
    check_order(range);
  });
}

void add_patterns(CLI::App& command, const char* flag, Text help, std::vector<output::Pattern>& patterns,
                  bool names_functions = true) {
  add_each(command, flag, "REGEX", help, [flag, &patterns, names_functions](Text pattern) {
    patterns.push_back(parse_pattern(flag, pattern, names_functions));
  });
}

void add_fold(CLI::App& command, output::Folding& folding) {
  add_patterns(command, "--fold", "Charge the functions that match to their callers", folding.names);
}

void add_input(CLI::App& command, Text name, Text help, ReadOptions& reading, output::TextOptions& text) {
  output::Selection& selection = reading.selection;
  command.add_option(name, reading.paths, help)->required()->type_name("");
  command.add_flag("--own-code", reading.folding.libraries,
                   "Charge libraries, runtimes and the kernel to the program's functions that call them");
  add_fold(command, reading.folding);
  if (command.get_option_no_throw("--own") == nullptr) add_own(command, text);
  add_value(command, "--by", "KEY", fmt::format("{}; default function", fmt::join(output::key_names, ", ")),
            [&](Text key) { text.by = parse_key(key); });
  add_patterns(command, "--focus", "Keep only stacks with a function that matches", selection.focus);
  add_patterns(command, "--ignore", "Drop stacks with a function that matches", selection.ignore);
  add_patterns(command, "--thread", "Keep only threads whose name or id matches", selection.threads, false);
  add_each(command, "-p,--pid", "PID", "Keep only this process", [&](Text id) {
    selection.process_ids.push_back(std::to_string(parse_number("--pid", id, "give a process's id")));
  });
  command.add_flag("--no-idle", selection.no_idle, "In a wall profile, drop waits for new work");
  add_time_range(command, span_flags, selection.times);
}

void add_style(CLI::App& command, ReadOptions& reading) {
  CLI::Option* json = command.add_flag_callback(
      "--json", [&] { reading.style.kind = Style::json; }, "Print JSON");
  command
      .add_flag_callback(
          "--markdown", [&] { reading.style.kind = Style::markdown; }, "Print Markdown, for a pull request")
      ->excludes(json);
  command.add_flag("--full-names", reading.style.full_names, "Do not shorten the names of functions");
  add_verbosity(command);
}

void add_cutoff(CLI::App& command, output::Cutoff& cutoff) {
  add_value(
      command, "--top", "N", fmt::format("Show this many rows; default {}, and 0 is all", cutoff.top),
      [&](Text text) { cutoff.top = parse_number("--top", text, "write it like --top 10, or --top 0 for all"); });
  add_value(command, "--threshold", "P%", "Show only rows with at least this share",
            [&](Text text) { cutoff.threshold = parse_share("--threshold", text, 0, 100); });
}

template <typename Options>
struct ParsedReading {
  ReadOptions reading;
  Options own;
};

// `declare` adds the flags.
template <typename Options, typename Declare>
Command make_command(CLI::App& app, Text name, Text help, int (*run)(const ReadOptions&, const Options&),
                     const Declare& declare) {
  const auto parsed = std::make_shared<ParsedReading<Options>>();
  CLI::App* command = app.add_subcommand(name, help);
  declare(*command, parsed->reading, parsed->own);
  return {command, [parsed, run] { return run(parsed->reading, parsed->own); }};
}

constexpr const char* files_help =
    "Profiles (pprof, folded, perf script, .cpuprofile, speedscope, .nettrace or .etl), folders of them, or - for "
    "stdin; several are merged";

void declare_report(CLI::App& command, ReadOptions& reading, ReportCommandOptions& options) {
  output::ReportOptions& report = options.table;
  add_input(command, "FILE", files_help, reading, report.text);
  command.add_flag_callback(
      "--tree", [&] { report.view = output::View::tree; }, "The call tree from the root");
  const auto add_view = [&](const char* flag, Text help, output::View view) {
    add_value(command, flag, "REGEX", help, [&report, flag, view](Text pattern) {
      report.view = view;
      report.subject = parse_pattern(flag, pattern, true);
    });
  };
  add_view("--callers", "Who calls the functions that match", output::View::callers);
  add_view("--callees", "What the functions that match call", output::View::callees);
  add_view("--source", "The source of the functions that match, with each line's share", output::View::source);
  add_each(command, "--source-dir", "DIR", "Look for the source in this folder first", [&](Text folder) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(output::as_path(folder), ignored))
      throw UsageError(fmt::format("--source-dir '{}' is not a folder", folder),
                       "give the folder that holds the source");
    options.source_folders.push_back(folder);
  });
  command.get_option("--source-dir")->needs("--source");
  add_value(command, "--sort", "COLUMN", "self (default) or total", [&](Text column) {
    if (column != "self" && column != "total")
      throw UsageError(fmt::format("there is no column '{}'", column), "use --sort self or --sort total");
    report.by_total = column == "total";
  });
  add_cutoff(command, report.cutoff);
  add_root_names(command, report.text);
  add_lines(command, report.text);
  add_measure(command, report.text);
  command.get_option("--top")->each([&](Text) { options.has_top = true; });
  command.add_flag("--timeline", options.timeline, "Activity over time, and the spikes");
  command.add_flag_callback(
      "--waits", [&] { report.view = output::View::waits; }, "Where the program's own code waits, and on what");
  const auto exclude = [&](const char* view, std::initializer_list<const char*> flags) {
    for (const char* flag : flags) {
      if (std::string_view(flag) != view) command.get_option(view)->excludes(flag);
    }
  };
  const auto views = {"--tree", "--callers", "--callees", "--source", "--timeline", "--waits"};
  for (const char* view : views) exclude(view, views);
  exclude("--source", {"--by", "--lines", "--sort"});
  // These two tell what a thread is doing from its libraries' frames.
  exclude("--timeline", {"--by", "--lines", "--sort", "--threshold", "--own-code", "--fold", "--own"});
  exclude("--waits", {"--by", "--lines", "--sort", "--own-code", "--fold"});
  add_style(command, reading);
}

void declare_convert(CLI::App& command, ReadOptions& reading, OutputOptions& files) {
  add_output(command, files);
  command.get_option("--output")->required();
  add_input(command, "FILE", files_help, reading, files.text);
  add_verbosity(command);
}

void declare_diff(CLI::App& command, ReadOptions& reading, DiffOptions& diff) {
  add_value(command, "--fail-above", "P%",
            "Exit 1 if a function grew by more than this of the base's total, beyond noise",
            [&](Text text) { diff.fail_above = parse_share("--fail-above", text, 0.001, 10'000); });
  add_list(command, "-o,--output", "FILE", "An .html or .svg flame graph of the difference; repeatable",
           diff.graphs.paths);
  add_value(command, "--format", "NAME", "html or svg, whatever the extension",
            [&](Text text) { diff.graphs.format = text; });
  add_input(command, "BASE_NEW",
            "BASE and NEW: each a profile, or a folder of repeated runs; or one differential folded file; or one "
            "profile, to compare --from and --to with the rest",
            reading, diff.graphs.text);
  add_measure(command, diff.graphs.text);
  add_time_range(command, base_span_flags, diff.base_times);
  add_cutoff(command, diff.cutoff);
  add_style(command, reading);
}

void declare_check(CLI::App& command, ReadOptions& reading, CheckOptions& check) {
  add_list(command, "--budget", "'REGEX<=N%'",
           "The share that matching functions and their callees may take; repeatable", check.budgets);
  add_list(command, "--budgets", "FILE", "A file with one budget a line; repeatable", check.budget_files);
  add_input(command, "FILE", files_help, reading, check.text);
  add_measure(command, check.text);
  add_style(command, reading);
}

struct ParsedComparison {
  ReadOptions reading;
  CompareOptions own;
  RecordOptions recording;  // only so that its flags are checked before anything runs
  std::vector<std::string> passed_on;
};

int run_compare(ParsedComparison& parsed, const CLI::App& command) {
  CompareOptions& options = parsed.own;
  for (Text text : options.commands) {
    if (output::trimmed(text).empty())
      throw UsageError("a command is empty", "give each in quotes, as in 'cd base && ./bench'");
  }
  parsed.recording.output.text = options.text;
  record_measure(parsed.recording);
  for (Text flag : parsed.passed_on) {
    for (Text value : command.get_option(flag)->results())
      options.recording_flags.push_back(fmt::format("{}={}", flag, value));
  }
  return compare_command(parsed.reading, options);
}

Command add_compare(CLI::App& app) {
  const auto parsed = std::make_shared<ParsedComparison>();
  CompareOptions& options = parsed->own;
  CLI::App& command =
      *app.add_subcommand("compare", "Run a base command and a new one in turns, and gate on what changed");
  command
      .add_option("BASE", options.commands.front(),
                  "A shell command, in quotes, that runs the code before the change")
      ->required()
      ->type_name("");
  command.add_option("NEW", options.commands.back(), "One that does the same work with the code after it")
      ->required()
      ->type_name("");
  add_value(command, "--fail-above", "P%",
            "Exit 1 if a function grew by more than this of the base's total; default 5%",
            [&](Text text) { options.fail_above = parse_share("--fail-above", text, 0.001, 10'000); });
  add_value(command, "--time-budget", "TIME", "Start no runs that would end later than this; default 5m",
            [&](Text text) { options.time_budget = parse_duration("--time-budget", text, false); });
  add_value(command, "-o,--output", "DIR",
            "The folder for comment.md, diff.html and the profiles; default sampler-compare", [&](Text text) {
              if (text.empty()) throw UsageError("-o is empty", "name a folder, or leave the flag out");
              options.folder = text;
            });
  parsed->passed_on = add_sample_flags(command, parsed->recording);
  parsed->passed_on.emplace_back("--measure");
  add_measure(command, options.text);
  add_own(command, options.text);
  add_fold(command, parsed->reading.folding);
  add_cutoff(command, options.cutoff);
  add_style(command, parsed->reading);
  return {&command, [parsed, &command] { return run_compare(*parsed, command); }};
}

}  // namespace

void add_reading_commands(CLI::App& app, std::vector<Command>& commands) {
  commands.push_back(make_command(app, "report", "Print tables from profiles", report_command, declare_report));
  commands.push_back(make_command(app, "convert",
                                  "Merge profiles, and write them as a flame graph or in another format",
                                  convert_command, declare_convert));
  commands.push_back(make_command(app, "diff", "Show what changed between two profiles, and gate on it",
                                  diff_command, declare_diff));
  commands.push_back(
      make_command(app, "check", "Fail when functions take more than their share", check_command, declare_check));
  commands.push_back(add_compare(app));
}

}  // namespace sampler::cli::flags
