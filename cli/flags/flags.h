#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "cli/options.h"
#include "cli/targets.h"

// The flags that several commands share. Each `add_` binds them to options that must outlive the parsing.
namespace sampler::cli::flags {

using Text = const std::string&;

// Runs a command whose flags have been parsed, and returns its exit status.
using Action = std::function<int()>;

struct Command {
  CLI::App* app = nullptr;
  Action run;
};

CLI::Option* add_value(CLI::App& command, Text names, Text value_name, Text help,
                       const std::function<void(Text)>& take);
void add_list(CLI::App& command, Text names, Text value_name, Text help, std::vector<std::string>& values);
void add_each(CLI::App& command, Text flag, Text value_name, Text help, const std::function<void(Text)>& take);

void add_verbosity(CLI::App& command);
void add_root_names(CLI::App& command, output::TextOptions& text);
void add_lines(CLI::App& command, output::TextOptions& text);
void add_measure(CLI::App& command, output::TextOptions& text);
void add_own(CLI::App& command, output::TextOptions& text);
void add_output(CLI::App& command, OutputOptions& output);

// --rate, --mode, --events and the others that decide what a sample is. Returns their names.
std::vector<std::string> add_sample_flags(CLI::App& command, RecordOptions& options);
// Sets what follows from --measure. Throws UsageError.
void record_measure(RecordOptions& options);

// --pid, --name, --cgroup, --unit and --all, and the second the ids as arguments too. Call the third once they are
// parsed; it throws UsageError.
void add_target_flags(CLI::App& command, TargetWords& words, attach::ProcessSelector& selector);
void add_targets(CLI::App& command, TargetWords& words, attach::ProcessSelector& selector);
void complete_targets(const TargetWords& words, attach::ProcessSelector& selector);

// --label and --on-file.
void add_fleet_options(CLI::App& command, OutputOptions& output);

void add_flight_options(CLI::App& command, FlightOptions& flight);
// Sets what follows from them, once all flags are parsed. Throws UsageError.
void complete_flight_options(RecordOptions& options, bool mode_is_given);

// What `run` and `record` start.
struct CommandWords {
  std::vector<std::string> words;  // parsing gives those before any `--`
  bool is_started = false;         // so our own failures must not look like its statuses
};

// `attach`, `run`, `record`, `top`, `dump`, `symbolize` and `doctor`.
void add_process_commands(CLI::App& app, CommandWords& command, std::vector<Command>& commands);

// `report`, `convert`, `diff`, `check` and `compare`.
void add_reading_commands(CLI::App& app, std::vector<Command>& commands);

// `generate`, which describes all of `app`.
void add_generate_command(CLI::App& app, std::vector<Command>& commands);

// `help` and `version`. Call it last: it also puts each command's common flags first in its help.
void add_help_commands(CLI::App& app);

}  // namespace sampler::cli::flags
