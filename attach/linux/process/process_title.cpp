#include "attach/linux/process/process_title.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "attach/base/paths.h"

namespace sampler::attach {
namespace {

constexpr std::size_t longest_title = 120;

// Each list has a space before and after every word.
struct ScriptRunner {
  std::string_view names;
  std::string_view flags_with_value;
  std::string_view flags_with_script;
  std::string_view flags_with_code;  // after which there is no script
};

constexpr std::array script_runners = {
    ScriptRunner{" python pypy ", " -W -X --check-hash-based-pycs ", " -m ", " -c - "},
    ScriptRunner{" node nodejs ", " -r --require --import --loader --experimental-loader -C --conditions --title ",
                 "", " -e --eval -p --print - "},
    ScriptRunner{" java ",
                 " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --add-opens "
                 "--add-exports --add-reads --patch-module --limit-modules --enable-native-access --source ",
                 " -jar -m --module ", ""},
    ScriptRunner{" dotnet ", " --depsfile --runtimeconfig --additionalprobingpath --fx-version --roll-forward ",
                 " exec ", ""},
    ScriptRunner{" mono mono-sgen ", " --config ", "", ""},
    ScriptRunner{" ruby perl lua luajit ", " -I -r -C ", "", " -e -E - "},
    ScriptRunner{" php ", " -c -d -S -t ", " -f ", " -r "},
    ScriptRunner{" sh bash dash zsh ksh ", " -o -O ", "", " -c -s "}};

bool lists(std::string_view list, std::string_view word) {
  return !word.empty() && list.find(" " + std::string(word) + " ") != std::string_view::npos;
}

// A name such as "main.py" says little without its folder.
std::string_view script_name(std::string_view path) {
  const std::string_view file = file_name_of(path);
  const bool is_common = lists(" main __main__ index app server run manage start ", file.substr(0, file.find('.')));
  if (!is_common || path.size() <= file.size() + 1) return file;
  const std::string_view folder = file_name_of(path.substr(0, path.size() - file.size() - 1));
  return folder == "." ? file : path.substr(path.size() - file.size() - 1 - folder.size());
}

// The flag with code that `argument` is or has in it, as "-ec" and "-cprint(1)" do. Empty if there is none.
std::string code_flag_in(const ScriptRunner& runner, std::string_view argument) {
  const std::string_view flag = argument.substr(0, argument.find('='));
  if (lists(runner.flags_with_code, flag)) return std::string(flag);
  if (!argument.starts_with('-') || argument.starts_with("--")) return "";
  for (const char letter : argument.substr(1)) {
    std::string one = {'-', letter};
    if (lists(runner.flags_with_code, one)) return one;
    if (lists(runner.flags_with_value, one) || lists(runner.flags_with_script, one)) break;
  }
  return "";
}

// Empty if it cannot be told from what may be a secret.
std::string script_of(const ScriptRunner& runner, std::span<const std::string_view> arguments) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string_view argument = arguments[index];
    if (std::string flag = code_flag_in(runner, argument); !flag.empty()) return flag;
    // As in "-euo pipefail".
    const bool is_cluster = argument.size() > 2 && argument.size() < 6 && argument[0] == '-' && argument[1] != '-';
    if (lists(runner.flags_with_value, is_cluster && !lists(runner.flags_with_value, argument)
                                           ? std::string{'-', argument.back()}
                                           : std::string(argument))) {
      ++index;
    } else if (argument.starts_with("-m") && argument.size() > 2 && runner.flags_with_script == " -m ") {
      return "-m " + std::string(argument.substr(2));
    } else if (!argument.starts_with('-') && !argument.starts_with('@') &&
               !lists(runner.flags_with_script, argument)) {
      const std::string_view script = script_name(argument);
      const bool is_plain =
          argument.find_first_of("=;(:\n") == std::string_view::npos && script.find(' ') == std::string_view::npos;
      return is_plain ? (index > 0 && arguments[index - 1] == "-m" ? "-m " : "") + std::string(script) : "";
    }
  }
  return "";
}

// PostgreSQL ends its title with what a backend does at the moment: "postgres: shop shop [local] idle".
std::string_view without_activity(std::string_view title) {
  if (!title.starts_with("postgres: ")) return title;
  const std::size_t client = title.find_first_of("])");
  return client != std::string_view::npos ? title.substr(0, client + 1) : title;
}

std::string full_title(const std::vector<std::string_view>& words) {
  const std::string_view first = words.front().substr(0, words.front().find_last_not_of(' ') + 1);
  // Some join their arguments into one. Such a title is cut where a flag, a setting or a URL begins.
  const bool is_joined = first.find(' ') != std::string_view::npos &&
                         std::ranges::all_of(std::span(words).subspan(1), &std::string_view::empty);
  const bool is_path = first.starts_with('/') || first.starts_with('.');
  if (first.find(' ') != std::string_view::npos && !is_path) {
    const std::size_t setting = std::min(first.find("://"), first.find('='));
    const std::size_t end = setting != std::string_view::npos ? first.rfind(' ', setting) : setting;
    return std::string(without_activity(first.substr(0, std::min(end, first.find(" -")))));
  }
  // Its name will do.
  if (is_joined) return "";
  const std::string_view program = file_name_of(first);
  const std::string_view stem = program.substr(0, program.find_last_not_of("0123456789.") + 1);
  const auto runner = std::ranges::find_if(script_runners, [&](const auto& one) { return lists(one.names, stem); });
  const std::string script = runner != script_runners.end() ? script_of(*runner, std::span(words).subspan(1)) : "";
  return script.empty() ? std::string(program) : std::string(program) + " " + script;
}

}  // namespace

std::string process_status(std::string_view command_line) {
  const std::string_view title = command_line.substr(0, std::min(command_line.find('\0'), 2 * longest_title));
  std::string_view status = title.substr(without_activity(title).size());
  status.remove_prefix(std::min(status.find_first_not_of(' '), status.size()));
  return std::string(status.substr(0, status.find_last_not_of(' ') + 1));
}

std::string process_title(std::string_view command_line, std::string_view name) {
  constexpr std::size_t most_words = 512;
  std::vector<std::string_view> words;
  while (!command_line.empty() && words.size() < most_words) {
    words.push_back(command_line.substr(0, command_line.find('\0')));
    command_line.remove_prefix(std::min(words.back().size() + 1, command_line.size()));
  }
  const std::string title = words.empty() ? "" : full_title(words).substr(0, longest_title);
  return title == name ? "" : title;
}

}  // namespace sampler::attach
