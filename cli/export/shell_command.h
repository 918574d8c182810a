#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sampler::cli {

// A command of the user's, for /bin/sh. It has no terminal, no input and none of our descriptors.
class ShellCommand {
 public:
  // Make it before the recording starts: the command gets the limits that this program has now. Throws UsageError
  // on a system that has no such shell.
  ShellCommand(const std::string& text, const std::string& variable, const std::string& value);

  struct Outcome {
    std::optional<int> status;  // as a shell gives it
    bool was_killed = false;    // because `gives_up` said so
    std::string start_failure;  // why it did not start, if so
    std::string output;         // the end of its stdout and stderr
  };

  // Runs it with `argument` as $1, until it has exited and its output is closed. Its process group is killed if
  // `gives_up`, which is asked many times a second, and if this program dies.
  Outcome run(const std::string& argument, const std::function<bool()>& gives_up) const;

 private:
  std::vector<std::string> arguments_;
  std::vector<std::string> environment_;
};

// The words that run a command of the user's with no input, and with its output in a file. Throws UsageError on a
// system that has no such shell.
std::vector<std::string> logged_shell_command(const std::string& text, const std::string& log_path);

}  // namespace sampler::cli
