#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The man page and the shells' completions, all made from the definitions of the flags.
namespace sampler::cli::manual {

// What can be offered for a value.
enum class Values : std::uint8_t { none, anything, files, folders, processes, commands, words };

struct Option {
  std::vector<std::string> names;  // with their dashes; none for a positional argument
  std::string value_name;
  std::string help;
  Values values = Values::none;
  std::vector<std::string> words;
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Option> options;
  Option arguments;
};

struct Program {
  std::string help;
  std::string examples;  // one a line
  std::vector<Command> commands;
};

std::string man_page(const Program& program);
std::string bash_completion(const Program& program);
std::string zsh_completion(const Program& program);
std::string fish_completion(const Program& program);

}  // namespace sampler::cli::manual
