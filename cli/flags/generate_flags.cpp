#include <fmt/core.h>

#include "cli/exit_status.h"
#include "cli/flags/flags.h"
#include "cli/manual/manual.h"
#include "cli/usage_error.h"
#include "output/io/files.h"

namespace sampler::cli::flags {
namespace {

using manual::Values;

const std::map<std::string, std::string (*)(const manual::Program&)> generators = {
    {"bash", manual::bash_completion},
    {"fish", manual::fish_completion},
    {"man", manual::man_page},
    {"zsh", manual::zsh_completion}};

std::vector<std::string> words_for(Text name) {
  std::vector<std::string> words;
  if (name == "--mode") return {"cpu", "wall"};
  if (name == "--engine") {
    for (const auto& engine : attach::available_engines()) words.emplace_back(engine->name());
  } else if (name == "--format") {
    for (const output::Format& format : output::all_formats()) words.emplace_back(format.name);
  } else if (name == "KIND") {
    for (const auto& [kind, generate] : generators) words.push_back(kind);
  }
  return words;
}

manual::Option describe(const CLI::Option& option) {
  manual::Option made = {{},
                         option.get_positional() ? option.get_name() : option.get_type_name(),
                         option.get_description(),
                         Values::anything,
                         words_for(option.get_name())};
  for (Text name : option.get_snames()) made.names.push_back("-" + name);
  for (Text name : option.get_lnames()) made.names.push_back("--" + name);
  if (option.get_expected_max() == 0) return {made.names, "", made.help};
  if (option.get_positional() || made.value_name == "FILE") made.values = Values::files;
  if (made.value_name == "DIR") made.values = Values::folders;
  if (made.value_name == "PID") made.values = Values::processes;
  if (made.value_name == "COMMAND") made.values = Values::commands;
  if (!made.words.empty()) made.values = Values::words;
  return made;
}

manual::Program describe(const CLI::App& app) {
  const std::string footer = app.get_footer();
  manual::Program program = {app.get_description(), footer.substr(footer.find('\n') + 1)};
  for (const CLI::App* command : app.get_subcommands({})) {
    manual::Command& made =
        program.commands.emplace_back(manual::Command{command->get_name(), command->get_description()});
    std::vector<manual::Option> rarer;
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional()) {
        const manual::Option earlier = std::exchange(made.arguments, describe(*option));
        if (earlier.value_name.empty()) continue;
        made.arguments.value_name.insert(0, earlier.value_name + " ");
        made.arguments.help.insert(0, earlier.help + ". ");
      } else if (!option->get_group().empty()) {
        (option->get_group() == command->get_help_ptr()->get_group() ? made.options : rarer)
            .push_back(describe(*option));
      }
    }
    made.options.insert(made.options.end(), rarer.begin(), rarer.end());
  }
  return program;
}

}  // namespace

void add_generate_command(CLI::App& app, std::vector<Command>& commands) {
  const auto kind = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("generate", "Print the man page, or the completions for a shell");
  command->add_option("KIND", *kind, "man, bash, zsh or fish")->required()->type_name("");
  commands.push_back(
      {command, [kind, &app] {
         if (!generators.contains(*kind))
           throw UsageError(fmt::format("cannot generate '{}'", *kind), "choose man, bash, zsh or fish");
         output::write_file(std::string(output::standard_output), generators.at(*kind)(describe(app)));
         return exit_status::done;
       }});
}

}  // namespace sampler::cli::flags
