#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "attach/command.h"
#include "cli/commands/commands.h"
#include "cli/debuginfod.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/signals.h"
#include "cli/thread_filter.h"
#include "cli/units.h"
#include "cli/usage_error.h"
#include "output/error.h"

namespace sampler::cli {
namespace {

using Text = const std::string&;

void add_value(CLI::App& command, Text names, Text value_name, Text help, const std::function<void(Text)>& take) {
  command.add_option_function<std::string>(names, take, help)->type_name(value_name)->take_last();
}

void add_list(CLI::App& command, Text names, Text value_name, Text help, std::vector<std::string>& values) {
  command.add_option(names, values, help)->type_name(value_name)->allow_extra_args(false);
}

attach::Mode parse_mode(Text text) {
  if (text == "cpu") return attach::Mode::cpu;
  if (text == "wall") return attach::Mode::wall;
  throw UsageError(fmt::format("there is no mode '{}'", text), "use --mode cpu or --mode wall");
}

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
  command.add_flag_callback(
      "-q,--quiet", [] { log::set_level(log::Level::warning); }, "Print only warnings and errors");
  command.add_flag_callback(
      "-v,--verbose", [] { log::set_level(log::Level::detail); }, "Print more");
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

void add_output_options(CLI::App& command, OutputOptions& output) {
  add_list(command, "-o,--output", "FILE", "A .folded or .pb.gz file, or - for stdout; repeatable", output.paths);
  add_value(command, "--format", "NAME", "folded or pprof, whatever the extension",
            [&](Text text) { output.format = text; });
  command.add_flag("--threads", output.text.threads, "Put the thread's name at the root of each text stack");
  command.add_flag("--processes", output.text.processes, "Put the process's name at the root of each text stack");
  command.add_flag("--lines", output.text.lines, "Write text frames as 'function (file:line)'");
}

void add_record_options(CLI::App& command, RecordOptions& options) {
  attach::SamplingOptions& sampling = options.sampling;
  OutputOptions& output = options.output;
  add_value(command, "-r,--rate", "RATE", "A period (250us, 1ms) or a frequency (99Hz); default 1ms",
            [&](Text text) { sampling.period = parse_rate(text); });
  add_value(command, "-d,--duration", "TIME", "How long to record (30s, 5m); default until stopped",
            [&](Text text) { sampling.duration = parse_duration("--duration", text, false); });
  add_value(command, "--delay", "TIME", "Wait this long before the first sample",
            [&](Text text) { sampling.delay = parse_duration("--delay", text, true); });
  add_value(command, "--mode", "MODE", "cpu (default): where CPU time goes; wall: running or blocked",
            [&](Text text) { sampling.mode = parse_mode(text); });
  add_value(command, "--engine", "NAME", "auto (default), ptrace (stops threads) or perf (never does)",
            [&](Text text) { options.engine = text; });
  add_value(command, "--max-overhead", "P%", "Hold no thread for more of its time than this; default 10%",
            [&](Text text) { sampling.max_overhead = parse_share("--max-overhead", text); });
  add_output_options(command, output);
  add_value(command, "--every", "TIME", "Write one profile for each such interval into the -o folder",
            [&](Text text) { sampling.every = parse_duration("--every", text, false); });
  add_value(command, "--keep", "SIZE", "With --every, drop the oldest profiles beyond this size (100MB)",
            [&](Text text) { output.keep_bytes = parse_size("--keep", text); });
  add_value(command, "--stats", "FILE", "Write the closing summary as JSON",
            [&](Text text) { output.stats_path = text; });
  add_target_options(command, sampling.wants_thread, sampling.children, options.naming);
}

void check_intervals(const RecordOptions& options) {
  const auto& every = options.sampling.every;
  if (options.output.keep_bytes && !every)
    throw UsageError("--keep needs --every", "add an interval, as in --every 60s");
  if (every && *every < std::max<attach::Duration>(std::chrono::milliseconds(100), options.sampling.period)) {
    throw UsageError("--every is too short", "choose at least 100ms, and at least the period of --rate");
  }
  if (every && options.naming.debuginfod) {
    throw UsageError("--debuginfod fetches after detaching, and --every writes before that",
                     "run `sampler symbolize --debuginfod` on the files that you want");
  }
}

void check_naming(const NamingOptions& naming) {
  if (naming.debuginfod && naming.no_symbols)
    throw UsageError("--debuginfod is of no use with --no-symbols", "leave one of them out");
  if (naming.debuginfod) Debuginfod::check();
  for (Text folder : naming.debug_folders) {
    std::error_code ignored;
    if (std::filesystem::is_directory(folder, ignored)) continue;
    throw UsageError(fmt::format("--debug-dir '{}' is not a folder", folder),
                     "give the folder that holds the debug files");
  }
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "sampler " SAMPLER_VERSION);
    app_.get_formatter()->column_width(32);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n  sampler attach 1234 -d 10s\n  sampler run -o build.folded -- make\n  sampler dump "
        "redis-server");

    attach_->add_option("PID", target_, "A process id, or a process's name")->required()->type_name("");
    add_record_options(*attach_, attach_options_);

    run_options_.sampling.children = true;
    run_->add_option("COMMAND", command_, "The command and its arguments, after --")->type_name("");
    run_->positionals_at_end();
    add_record_options(*run_, run_options_);

    dump_->add_option("PID", target_, "A process id, or a process's name")->required()->type_name("");
    dump_->add_flag("--json", dump_options_.json, "Print JSON");
    dump_->add_flag("--lines")->group("");  // a dump always has them
    add_target_options(*dump_, dump_options_.wants_thread, dump_options_.children, dump_options_.naming);

    symbolize_->add_option("FILE", target_, "A .pb.gz profile")->required()->type_name("");
    add_output_options(*symbolize_, symbolized_);
    symbolize_->get_option("--output")->required();
    add_naming_options(*symbolize_, naming_);

    doctor_->add_option("PID", target_, "A process to examine too, by id or name")->type_name("");
    add_debug_folders(*doctor_, naming_);
  }

  int execute(std::vector<std::string> arguments) {
    is_run_ = !arguments.empty() && arguments.front() == "run";
    // The command's own arguments are not CLI11's to interpret: it would split "[a,b]".
    const auto dashes = is_run_ ? std::ranges::find(arguments, "--") : arguments.end();
    const std::vector<std::string> after_dashes(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
    try {
      app_.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), arguments.rend()));
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what(), help_hint());
    }
    if (dashes != arguments.end() && !command_.empty()) command_.emplace_back("--");
    command_.insert(command_.end(), after_dashes.begin(), after_dashes.end());

    for (const NamingOptions* naming :
         {&attach_options_.naming, &run_options_.naming, &dump_options_.naming, &naming_})
      check_naming(*naming);
    for (const RecordOptions* options : {&attach_options_, &run_options_}) check_intervals(*options);
    if (attach_->parsed()) return attach_command(target_, attach_options_);
    if (run_->parsed()) return run_command(command_, run_options_);
    if (dump_->parsed()) return dump_command(target_, dump_options_);
    if (symbolize_->parsed()) return symbolize_command(target_, naming_, symbolized_);
    if (doctor_->parsed()) return doctor_command(target_, naming_);
    throw UsageError("no command was given", help_hint());
  }

  // A failure of `run` itself must not look like a status of its command.
  int fail(int status, std::string_view cause, std::string_view remedy) const {
    log::error(cause, remedy);
    return is_run_ ? exit_status::run_failed : status;
  }

 private:
  std::string help_hint() const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    if (chosen.empty()) return "use `sampler attach`, `sampler run` or `sampler dump`; see `sampler --help`";
    return fmt::format("see `sampler {} --help`", chosen.front()->get_name());
  }

  CLI::App app_{"Shows where a running process spends its time.", "sampler"};
  CLI::App* attach_ =
      app_.add_subcommand("attach", "Record a running process until Ctrl-C, --duration, or its exit");
  CLI::App* run_ = app_.add_subcommand("run", "Start a command and record it and its children");
  CLI::App* dump_ = app_.add_subcommand("dump", "Print every thread's stack once, and what it waits for");
  CLI::App* symbolize_ =
      app_.add_subcommand("symbolize", "Name the frames of a profile that was recorded without debug files");
  CLI::App* doctor_ =
      app_.add_subcommand("doctor", "Say what will and will not work here, and what mends each gap");
  bool is_run_ = false;
  std::string target_;
  std::vector<std::string> command_;
  RecordOptions attach_options_;
  RecordOptions run_options_;
  DumpOptions dump_options_;
  NamingOptions naming_;
  OutputOptions symbolized_;
};

}  // namespace

int run_command_line(int count, const char* const* arguments) {
  const std::vector<std::string> words(arguments + std::min(count, 1), arguments + count);
  // At once, so that a signal during start-up still ends in a profile.
  if (!words.empty() && words.front() == "attach") {
    catch_stop_signals();
    catch_save_signal();
  }
  survive_failed_writes();

  CommandLine command_line;
  try {
    return command_line.execute(words);
  } catch (const UsageError& error) {
    return command_line.fail(exit_status::wrong_usage, error.what(), error.remedy());
  } catch (const attach::LaunchError& error) {
    log::error(error.what(), error.remedy());
    return error.found() ? exit_status::cannot_run : exit_status::not_found;
  } catch (const attach::Error& error) {
    return command_line.fail(exit_status::not_done, error.what(), error.remedy());
  } catch (const output::Error& error) {
    return command_line.fail(exit_status::not_done, error.what(), error.remedy());
  } catch (const std::exception& error) {
    return command_line.fail(exit_status::not_done, error.what(),
                             "check the limits on memory and threads (`ulimit -a`)");
  }
}

}  // namespace sampler::cli
