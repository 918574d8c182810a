#include "cli/flags/flags.h"

#include <fmt/format.h>

#include "cli/log.h"
#include "cli/units.h"

namespace sampler::cli::flags {

CLI::Option* add_value(CLI::App& command, Text names, Text value_name, Text help,
                       const std::function<void(Text)>& take) {
  return command.add_option_function<std::string>(names, take, help)->type_name(value_name)->take_last();
}

void add_list(CLI::App& command, Text names, Text value_name, Text help, std::vector<std::string>& values) {
  command.add_option(names, values, help)->type_name(value_name)->allow_extra_args(false);
}

void add_each(CLI::App& command, Text flag, Text value_name, Text help, const std::function<void(Text)>& take) {
  const auto take_all = [take](const std::vector<std::string>& texts) { std::ranges::for_each(texts, take); };
  command.add_option_function<std::vector<std::string>>(flag, take_all, help + "; repeatable")
      ->type_name(value_name)
      ->allow_extra_args(false);
}

void add_verbosity(CLI::App& command) {
  command.add_flag_callback(
      "-q,--quiet", [] { log::set_level(log::Level::warning); }, "Print only warnings and errors");
  command.add_flag_callback(
      "-v,--verbose", [] { log::set_level(log::Level::detail); }, "Print more");
}

void add_root_names(CLI::App& command, output::TextOptions& text) {
  command.add_flag("--threads", text.threads, "Put the thread's name at the root of each text stack");
  command.add_flag("--processes", text.processes, "Put the process's name at the root of each text stack");
}

void add_lines(CLI::App& command, output::TextOptions& text) {
  command.add_flag_callback(
      "--lines", [&] { text.by = output::Key::line; }, "Write text frames as 'function (file:line)'");
}

void add_measure(CLI::App& command, output::TextOptions& text) {
  add_value(command, "--measure", "NAME",
            "What to show in place of time: alloc, exceptions, contention, or a pprof sample type",
            [&](Text name) { text.measure = name; });
}

void add_own(CLI::App& command, output::TextOptions& text) {
  add_each(command, "--own", "REGEX",
           "The modules, files or packages that are the program's own, in place of a guess",
           [&](Text pattern) { text.own.push_back(parse_pattern("--own", pattern)); });
}

void add_output(CLI::App& command, OutputOptions& output) {
  std::vector<std::string_view> extensions;
  std::vector<std::string_view> names;
  for (const output::Format& format : output::all_formats()) {
    extensions.push_back(format.extensions.front());
    names.push_back(format.name);
  }
  add_list(command, "-o,--output", "FILE",
           fmt::format("{}, or - for stdout; repeatable", fmt::join(extensions, " ")), output.paths);
  add_value(command, "--format", "NAME", fmt::format("{}, whatever the extension", fmt::join(names, ", ")),
            [&](Text text) { output.format = text; });
  add_root_names(command, output.text);
  add_lines(command, output.text);
  add_measure(command, output.text);
  add_own(command, output.text);
}

}  // namespace sampler::cli::flags
