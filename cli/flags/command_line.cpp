#include "cli/flags/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "attach/command.h"
#include "cli/exit_status.h"
#include "cli/flags/flags.h"
#include "cli/log.h"
#include "cli/memory_limit.h"
#include "cli/signals.h"
#include "cli/usage_error.h"
#include "cli/version.h"
#include "output/base/error.h"
#include "output/base/suggestions.h"

namespace sampler::cli {
namespace {

// Lists of the flags that exclude each other would bury what the flags do.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = Formatter::make_option_opts(option);
    return text.substr(0, text.find(" Excludes:"));
  }
};

// Those that start so. Empty if there are none.
std::string examples_of(const std::string& start) {
  std::string text;
  for (const std::string_view example :
       {"attach 1234 -d 10s -o flame.html", "run -o build.pb.gz -- make", "report build.pb.gz --own-code",
        "report build.pb.gz --source parse", "compare 'base/bench' 'new/bench'", "dump redis-server"}) {
    if (example.starts_with(start)) text += fmt::format("\n  sampler {}", example);
  }
  return text.empty() ? text : "Examples:" + text;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("sampler ") + version);
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.get_formatter()->column_width(32);
    app_.require_subcommand(0, 1);
    app_.footer(examples_of(""));
    flags::add_process_commands(app_, command_, commands_);
    flags::add_reading_commands(app_, commands_);
    flags::add_generate_command(app_, commands_);
    flags::add_help_commands(app_);
    for (CLI::App* command : app_.get_subcommands({})) command->footer(examples_of(command->get_name() + " "));
  }

  int execute(std::vector<std::string> arguments) {
    if (!arguments.empty()) read_first_word(arguments);
    const std::string_view name = arguments.empty() ? "" : std::string_view(arguments.front());
    command_.is_started = name == "run";
    // The command's own arguments are not CLI11's to interpret: it would split "[a,b]".
    const auto dashes = name == "run" || name == "record" ? std::ranges::find(arguments, "--") : arguments.end();
    const std::vector<std::string> after_dashes(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
    try {
      app_.parse(std::vector<std::string>(std::make_reverse_iterator(dashes), arguments.rend()));
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      refuse_unknown_flag({arguments.begin(), dashes});
      throw UsageError(error.what(), help_hint());
    }
    std::vector<std::string>& words = command_.words;
    if (dashes != arguments.end() && !words.empty()) words.emplace_back("--");
    words.insert(words.end(), after_dashes.begin(), after_dashes.end());

    for (const flags::Command& command : commands_) {
      if (command.app->parsed()) return command.run();
    }
    throw UsageError("no command was given", help_hint());
  }

  // A failure of `run` itself must not look like a status of its command.
  int fail(int status, std::string_view cause, std::string_view remedy) const {
    log::error(cause, remedy);
    return command_.is_started ? exit_status::run_failed : status;
  }

 private:
  // `help` and `version` become the flags of those names. Throws UsageError for a word that is no command.
  void read_first_word(std::vector<std::string>& arguments) const {
    if (arguments.front() == "version") arguments.front() = "--version";
    if (arguments.front() == "help") {
      arguments.erase(arguments.begin());
      arguments.emplace_back("--help");
    }
    const std::string& word = arguments.front();
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
    if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
    const std::optional<std::string> meant = output::nearest_choice(word, names);
    throw UsageError(fmt::format("there is no command '{}'", word),
                     meant ? fmt::format("did you mean `sampler {}`?", *meant) : help_hint());
  }

  // A mistyped flag also makes others seem missing or out of place, so it is told first.
  void refuse_unknown_flag(const std::vector<std::string>& arguments) const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    const CLI::App& command = chosen.empty() ? app_ : *chosen.front();
    std::vector<std::string> names;
    for (const CLI::Option* option : command.get_options()) {
      if (!option->get_lnames().empty() && !option->get_group().empty())
        names.push_back("--" + option->get_lnames().front());
    }
    for (const std::string& word : app_.remaining(true)) {
      if (!word.starts_with('-') || word == "--" || std::ranges::count(arguments, word) == 0) continue;
      const std::string flag = word.substr(0, word.find('='));
      const std::optional<std::string> meant = output::nearest_choice(flag, names);
      throw UsageError(
          fmt::format("`sampler{}{}` has no flag '{}'", chosen.empty() ? "" : " ",
                      chosen.empty() ? "" : command.get_name(), flag),
          meant ? fmt::format("did you mean {}? For all flags, {}", *meant, help_hint()) : help_hint());
    }
  }

  std::string help_hint() const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    if (chosen.empty()) return "use `sampler attach`, `sampler run` or `sampler dump`; see `sampler --help`";
    return fmt::format("see `sampler {} --help`", chosen.front()->get_name());
  }

  CLI::App app_{"Shows where a running process spends its time.", "sampler"};
  std::vector<flags::Command> commands_;
  flags::CommandWords command_;
};

}  // namespace

int run_command_line(int count, const char* const* arguments) {
  const std::vector<std::string> words(arguments + std::min(count, 1), arguments + count);
  // At once, so that a signal during start-up still ends in a profile.
  const std::string_view command = words.empty() ? "" : std::string_view(words.front());
  if (command == "attach" || command == "top") {
    catch_stop_signals();
    catch_save_signal();
  }
  survive_failed_writes();
  const bool only_reads = command == "report" || command == "convert" || command == "diff" || command == "check";
  // Nothing is lost when `head` has read enough of these.
  if (only_reads) end_with_reader();
  if (only_reads || command == "symbolize") stay_within_container_memory();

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
  } catch (const std::bad_alloc&) {
    const output::Error shortage = out_of_memory();
    return command_line.fail(exit_status::not_done, shortage.what(), shortage.remedy());
  } catch (const std::exception& error) {
    return command_line.fail(exit_status::not_done, error.what(),
                             "check the limits on memory and threads (`ulimit -a`)");
  }
}

}  // namespace sampler::cli
