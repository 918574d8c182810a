#include "cli/export/shell_command.h"
#include "cli/usage_error.h"

namespace sampler::cli {

std::vector<std::string> logged_shell_command(const std::string& /*text*/, const std::string& /*log_path*/) {
  throw UsageError("`compare` is for Linux",
                   "record each side several times with `run`, and give `diff` the two folders");
}

// cmd.exe has no way to take a path that it does not also read as part of the command.
ShellCommand::ShellCommand(const std::string& /*text*/, const std::string& /*variable*/,
                           const std::string& /*value*/) {
  throw UsageError("--on-file is for Linux",
                   "have a script watch the -o folder; a file has its name only once it is complete");
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
ShellCommand::Outcome ShellCommand::run(const std::string& /*argument*/,
                                        const std::function<bool()>& /*gives_up*/) const {
  return {};
}

}  // namespace sampler::cli
