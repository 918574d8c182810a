#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/flags/flags.h"
#include "cli/naming/debuginfod.h"
#include "cli/signals.h"
#include "cli/thread_filter.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/io/paths.h"

namespace sampler::cli::flags {
namespace {

void add_debug_folders(CLI::App& command, NamingOptions& naming) {
  add_list(command, "--debug-dir", "DIR", "Another place to look for debug files; repeatable",
           naming.debug_folders);
}

void add_naming_options(CLI::App& command, NamingOptions& naming) {
  add_debug_folders(command, naming);
  command.add_flag("--debuginfod", naming.debuginfod,
                   "Fetch missing debug files from DEBUGINFOD_URLS, after detaching");
  add_value(command, "--debuginfod-timeout", "TIME", "For all fetches together; default 30s",
            [&](Text text) { naming.debuginfod_timeout = parse_duration("--debuginfod-timeout", text, false); });
  add_verbosity(command);
}

void add_target_options(CLI::App& command, attach::ThreadFilter& wants_thread, bool& children,
                        NamingOptions& naming) {
  add_value(command, "--thread", "REGEX", "Only threads whose name or id matches",
            [&](Text text) { wants_thread = thread_filter(text); });
  command
      .add_flag("--children,!--no-children", children,
                children ? "Include child processes (on)" : "Include child processes (off)")
      ->take_last();
  command.add_flag("--no-symbols", naming.no_symbols, "Keep module, build id and offset only, for `symbolize`");
  add_naming_options(command, naming);
}

void add_interpreter_frames(CLI::App& command, bool& shows_them) {
  command.add_flag("--interpreter-frames", shows_them,
                   "Keep an interpreter's own frames between those of the program");
}

void add_force_stops(CLI::App& command, bool& is_forced) {
  command.add_flag("--force-stops", is_forced, "Stop threads also where that is not known to be safe");
}

void add_sampling_options(CLI::App& command, RecordOptions& options) {
  attach::SamplingOptions& sampling = options.sampling;
  add_sample_flags(command, options);
  add_value(command, "-d,--duration", "TIME", "How long to record (30s, 5m); default until stopped",
            [&](Text text) { sampling.duration = parse_duration("--duration", text, false); });
  add_value(command, "--delay", "TIME", "Wait this long before the first sample",
            [&](Text text) { sampling.delay = parse_duration("--delay", text, true); });
  command.add_flag("--no-timeline", options.no_timeline, "Store totals only, and not when each sample was taken");
  add_force_stops(command, sampling.force_stops);
  add_interpreter_frames(command, options.runtimes.interpreter_frames);
  add_output(command, options.output);
  add_fleet_options(command, options.output);
  add_target_options(command, sampling.wants_thread, sampling.children, options.naming);
}

void add_record_options(CLI::App& command, RecordOptions& options) {
  attach::SamplingOptions& sampling = options.sampling;
  OutputOptions& output = options.output;
  add_sampling_options(command, options);
  add_value(command, "--every", "TIME", "Write one profile for each such interval into the -o folder",
            [&](Text text) { sampling.every = parse_duration("--every", text, false); });
  add_flight_options(command, options.flight);
  add_value(command, "--keep", "SIZE", "With --every or --last, drop the oldest profiles beyond this size (100MB)",
            [&](Text text) { output.keep_bytes = parse_size("--keep", text); });
  add_value(command, "--stats", "FILE", "Write the closing summary as JSON",
            [&](Text text) { output.stats_path = text; });
}

void check_intervals(const RecordOptions& options) {
  const auto& every = options.sampling.every;
  if (options.output.keep_bytes && !every)
    throw UsageError("--keep needs --every or --last", "add an interval, as in --every 60s");
  if (every && *every < std::max<attach::Duration>(std::chrono::milliseconds(100), options.sampling.period)) {
    throw UsageError("--every is too short", "choose at least 100ms, and at least the period of --rate");
  }
  if (every && options.naming.debuginfod) {
    throw UsageError(fmt::format("--debuginfod fetches after detaching, and {} before that",
                                 options.flight.last ? "--last names its frames" : "--every writes"),
                     "run `sampler symbolize --debuginfod` on the files that you want");
  }
}

void check_naming(const NamingOptions& naming) {
  if (naming.debuginfod && naming.no_symbols)
    throw UsageError("--debuginfod is of no use with --no-symbols", "leave one of them out");
  if (naming.debuginfod) Debuginfod::check();
  for (Text folder : naming.debug_folders) {
    std::error_code ignored;
    if (std::filesystem::is_directory(output::as_path(folder), ignored)) continue;
    throw UsageError(fmt::format("--debug-dir '{}' is not a folder", folder),
                     "give the folder that holds the debug files");
  }
}

void check_formats(const RecordOptions& options) {
  const OutputOptions& files = options.output;
  const auto needs_times = [](const std::string& path) {
    return output::format_of_path(path) == output::format_named("firefox");
  };
  if (options.no_timeline &&
      (files.format.empty() ? std::ranges::any_of(files.paths, needs_times) : files.format == "firefox"))
    throw UsageError("the firefox format needs the times that --no-timeline leaves out",
                     "leave --no-timeline out, or choose another format");
}

RecordOptions checked(RecordOptions options, const CLI::App& command) {
  // On a box that is slow already, a sample of every core each millisecond takes too much from it.
  if (options.sampling.selector.all && command.count("--rate") + command.count("--freq") == 0)
    options.sampling.period = std::chrono::milliseconds(5);
  complete_flight_options(options, command.count("--mode") > 0);
  record_measure(options);
  check_naming(options.naming);
  check_intervals(options);
  check_formats(options);
  return options;
}

struct NamingCommand {
  std::string target;
  NamingOptions options;
};

template <typename Options>
struct Targeted {
  TargetWords words;
  Options options;
};

Command add_attach(CLI::App& app) {
  const auto parsed = std::make_shared<Targeted<RecordOptions>>();
  CLI::App* command =
      app.add_subcommand("attach", "Record running processes until Ctrl-C, --duration, or their exit");
  add_targets(*command, parsed->words, parsed->options.sampling.selector);
  add_record_options(*command, parsed->options);
  return {command, [parsed, command] {
            complete_targets(parsed->words, parsed->options.sampling.selector);
            return attach_command(parsed->words, checked(parsed->options, *command));
          }};
}

Command add_run(CLI::App& app, CommandWords& started) {
  const auto options = std::make_shared<RecordOptions>();
  options->sampling.children = true;
  CLI::App* command = app.add_subcommand("run", "Start a command and record it and its children");
  command->add_option("COMMAND", started.words, "The command and its arguments, after --")->type_name("");
  command->positionals_at_end();
  add_record_options(*command, *options);
  return {command,
          [options, command, &started] { return run_command(started.words, checked(*options, *command)); }};
}

// perf's users say how long to record with `-p PID -- sleep 30`.
void take_sleep_as_duration(const std::vector<std::string>& words, attach::SamplingOptions& sampling) {
  if (words.empty()) return;
  if (words.size() != 2 || words.front() != "sleep")
    throw UsageError("`record` takes either running processes or a command",
                     "leave one out; -d says how long to record");
  sampling.duration = parse_duration("sleep", words.back(), false);
}

int run_record(Targeted<RecordOptions>& parsed, CommandWords& started, const CLI::App& command) {
  attach::SamplingOptions& sampling = parsed.options.sampling;
  const auto is_id = [](Text word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
  };
  if (std::ranges::all_of(started.words, is_id)) {
    std::ranges::move(std::exchange(started.words, {}), std::back_inserter(parsed.words.ids));
  } else if (parsed.words.ids.empty() && parsed.words.patterns.empty() && sampling.selector.is_empty()) {
    started.is_started = true;
    sampling.children = sampling.children || command.count("--children") == 0;
    return run_command(started.words, checked(parsed.options, command));
  }
  take_sleep_as_duration(started.words, sampling);
  complete_targets(parsed.words, sampling.selector);
  catch_stop_signals();
  catch_save_signal();
  return attach_command(parsed.words, checked(parsed.options, command));
}

Command add_record(CLI::App& app, CommandWords& started) {
  const auto parsed = std::make_shared<Targeted<RecordOptions>>();
  CLI::App* command =
      app.add_subcommand("record", "As attach if it is given -p PID, and as run if it is given a command");
  command->add_option("COMMAND", started.words, "The command and its arguments, after --")->type_name("");
  command->positionals_at_end();
  add_target_flags(*command, parsed->words, parsed->options.sampling.selector);
  add_record_options(*command, parsed->options);
  command->get_option("--children")->description("Include child processes (on for a command)");
  // What perf and py-spy must be asked for is always done here.
  command->add_flag("-g,-n,--native")->group("");
  command->add_option("--call-graph")->group("");
  command->add_flag("-s,--subprocesses", parsed->options.sampling.children)->group("");
  return {command, [parsed, command, &started] { return run_record(*parsed, started, *command); }};
}

Command add_top(CLI::App& app) {
  const auto parsed = std::make_shared<Targeted<RecordOptions>>();
  parsed->options.output.only_on_request = true;
  CLI::App* command = app.add_subcommand("top", "Show a live table of the hottest functions");
  add_targets(*command, parsed->words, parsed->options.sampling.selector);
  add_sampling_options(*command, parsed->options);
  command->get_option("--measure")->description("What the -o files show in place of time");
  return {command, [parsed, command] {
            complete_targets(parsed->words, parsed->options.sampling.selector);
            return top_command(parsed->words, checked(parsed->options, *command));
          }};
}

Command add_dump(CLI::App& app) {
  const auto parsed = std::make_shared<Targeted<DumpOptions>>();
  DumpOptions& options = parsed->options;
  CLI::App* command =
      app.add_subcommand("dump", "Say why a process is stuck, and print each thread's and task's stack");
  add_targets(*command, parsed->words, options.selector);
  command->add_flag("--json", options.json, "Print JSON");
  command->add_flag("--full", options.full, "Show every frame, name and finding");
  add_force_stops(*command, options.force_stops);
  add_interpreter_frames(*command, options.interpreter_frames);
  command->add_flag("--lines")->group("");  // a dump always has them
  add_target_options(*command, options.wants_thread, options.children, options.naming);
  return {command, [parsed] {
            check_naming(parsed->options.naming);
            complete_targets(parsed->words, parsed->options.selector);
            return dump_command(parsed->words, parsed->options);
          }};
}

Command add_symbolize(CLI::App& app) {
  const auto parsed = std::make_shared<NamingCommand>();
  const auto files = std::make_shared<OutputOptions>();
  CLI::App* command =
      app.add_subcommand("symbolize", "Name the frames of a profile that was recorded without debug files");
  command->add_option("FILE", parsed->target, "A .pb.gz profile")->required()->type_name("");
  add_output(*command, *files);
  command->get_option("--output")->required();
  add_naming_options(*command, parsed->options);
  return {command, [parsed, files] {
            check_naming(parsed->options);
            return symbolize_command(parsed->target, parsed->options, *files);
          }};
}

Command add_doctor(CLI::App& app) {
  const auto parsed = std::make_shared<NamingCommand>();
  CLI::App* command = app.add_subcommand("doctor", "Say what will and will not work here, and how to fix each gap");
  command->add_option("PID", parsed->target, "A process to examine too, by id or name")->type_name("");
  add_value(*command, "-p,--pid", "PID", "The same", [parsed](Text id) { parsed->target = id; })->excludes("PID");
  add_debug_folders(*command, parsed->options);
  return {command, [parsed] {
            check_naming(parsed->options);
            return doctor_command(parsed->target, parsed->options);
          }};
}

}  // namespace

void add_process_commands(CLI::App& app, CommandWords& command, std::vector<Command>& commands) {
  commands.insert(commands.end(), {add_attach(app), add_run(app, command), add_record(app, command), add_top(app),
                                   add_dump(app), add_symbolize(app), add_doctor(app)});
}

}  // namespace sampler::cli::flags
