#include <map>
#include <set>

#include "cli/flags/flags.h"

namespace sampler::cli::flags {
namespace {

using FlagSet = std::set<std::string>;

const FlagSet& common_flags_of(Text command) {
  static const std::map<std::string, FlagSet> common = {
      {"attach", {"--duration", "--rate", "--mode", "--output", "--all", "--name"}},
      {"run", {"--rate", "--mode", "--output", "--events"}},
      {"record", {"--pid", "--duration", "--freq", "--mode", "--output"}},
      {"top", {"--mode", "--rate", "--all", "--name"}},
      {"dump", {"--full", "--json", "--children"}},
      {"report", {"--own-code", "--source", "--callers", "--callees", "--tree", "--by", "--top"}},
      {"convert", {"--output", "--own-code", "--focus"}},
      {"diff", {"--fail-above", "--output", "--own-code", "--markdown"}},
      {"check", {"--budget", "--budgets", "--markdown"}},
      {"compare", {"--fail-above", "--time-budget", "--output"}},
      {"symbolize", {"--output", "--debug-dir", "--debuginfod"}},
  };
  static const FlagSet none;
  const auto found = common.find(command);
  return found != common.end() ? found->second : none;
}

}  // namespace

void add_help_commands(CLI::App& app) {
  app.add_subcommand("help", "Print the flags of a command")->add_option("NAME", "A command")->type_name("");
  app.add_subcommand("version", "Print the version");
  for (CLI::App* command : app.get_subcommands({})) {
    const FlagSet& common = common_flags_of(command->get_name());
    for (CLI::Option* option : command->get_options()) {
      // The group of --help comes first.
      const bool stays =
          option == command->get_help_ptr() || option->get_positional() || option->get_group().empty();
      if (!stays && !common.empty() && !common.contains(option->get_name())) option->group("More options");
    }
  }
}

}  // namespace sampler::cli::flags
