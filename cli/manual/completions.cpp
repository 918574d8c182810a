#include <fmt/format.h>

#include <array>

#include "cli/manual/manual.h"

namespace sampler::cli::manual {
namespace {

using ByValues = std::array<std::string, static_cast<std::size_t>(Values::words) + 1>;

std::string choose(const Option& option, const ByValues& texts) {
  return texts.at(static_cast<std::size_t>(option.values));
}

std::string words_of(const Option& option) { return fmt::to_string(fmt::join(option.words, " ")); }

// For single quotes in any of the three shells. `special` are the letters that also need a backslash.
std::string quotable(std::string_view text, std::string_view special = "") {
  std::string safe;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) safe += '\\';
    safe += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return safe;
}

std::string bash_offer(const Option& option) {
  return choose(option, {":", ":", "_sampler_paths -f", "_sampler_paths -d",
                         "_sampler_offer -W \"$(cd /proc && echo [0-9]*)\"", "_sampler_offer -c",
                         fmt::format("_sampler_offer -W '{}'", words_of(option))});
}

std::string zsh_offer(const Option& option) {
  return fmt::format(":{}:{}", quotable(option.value_name, ":"),
                     choose(option, {" ", " ", "_files", "_files -/", "_pids", "_command_names -e",
                                     fmt::format("({})", words_of(option))}));
}

std::string fish_offer(const Option& option) {
  return choose(option,
                {"", " -x", " -r -F", " -x -a '(__fish_complete_directories)'", " -x -a '(__fish_complete_pids)'",
                 " -x -a '(__fish_complete_command)'", fmt::format(" -x -a '{}'", words_of(option))});
}

}  // namespace

std::string bash_completion(const Program& program) {
  std::string cases;
  std::string names;
  for (const Command& command : program.commands) {
    names += command.name + " ";
    std::string flags;
    cases += fmt::format("    {})\n      case $before in\n", command.name);
    for (const Option& option : command.options) {
      flags += fmt::format("{} ", fmt::join(option.names, " "));
      if (option.values != Values::none)
        cases += fmt::format("        {}) {}; return ;;\n", fmt::join(option.names, " | "), bash_offer(option));
    }
    cases +=
        fmt::format("      esac\n      if [[ $word == -* ]]; then _sampler_offer -W '{}'; else {}; fi\n      ;;\n",
                    flags, bash_offer(command.arguments));
  }
  return fmt::format(
      "_sampler_offer() {{ mapfile -t COMPREPLY < <(compgen \"$@\" -- \"$word\"); }}\n"
      "_sampler_paths() {{ compopt -o filenames 2>/dev/null; _sampler_offer \"$1\"; }}\n"
      "_sampler() {{\n  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}}\n"
      "  if ((COMP_CWORD == 1)); then _sampler_offer -W '{}--help --version'; return; fi\n"
      "  case ${{COMP_WORDS[1]}} in\n{}  esac\n}}\ncomplete -F _sampler sampler\n",
      names, cases);
}

std::string zsh_completion(const Program& program) {
  std::string cases;
  std::string names;
  for (const Command& command : program.commands) {
    names += fmt::format("    '{}:{}'\n", command.name, quotable(command.help));
    cases += fmt::format("  {})\n    _arguments -S", command.name);
    for (const Option& option : command.options) {
      for (const std::string& name : option.names)
        cases += fmt::format(" \\\n      '*{}[{}]{}'", name, quotable(option.help, "[]\\"),
                             option.values != Values::none ? zsh_offer(option) : "");
    }
    if (!command.arguments.value_name.empty())
      cases += fmt::format(" \\\n      '*{}'", zsh_offer(command.arguments));
    cases += "\n    ;;\n";
  }
  return fmt::format(
      "#compdef sampler\nif ((CURRENT == 2)); then\n  local -a choices=(\n{}  )\n  _describe command choices\n  "
      "return\n"
      "fi\nshift words\n((CURRENT--))\ncase $words[1] in\n{}esac\n",
      names, cases);
}

std::string fish_completion(const Program& program) {
  std::string text = "complete -c sampler -f\n";
  for (const Command& command : program.commands) {
    text += fmt::format("complete -c sampler -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                        quotable(command.help, "\\"));
    const std::string start = fmt::format("complete -c sampler -n '__fish_seen_subcommand_from {}'", command.name);
    text += start + fish_offer(command.arguments) + "\n";
    for (const Option& option : command.options) {
      text += start;
      for (const std::string& name : option.names)
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      text += fmt::format("{} -d '{}'\n", fish_offer(option), quotable(option.help, "\\"));
    }
  }
  return text;
}

}  // namespace sampler::cli::manual
