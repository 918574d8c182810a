#include <algorithm>
#include <exception>

#include "attach/command.h"
#include "attach/own_session.h"
#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/recorder/recorder.h"
#include "cli/signals.h"
#include "cli/usage_error.h"
#include "output/io/files.h"

namespace sampler::cli {

int run_command(const std::vector<std::string>& command, const RecordOptions& options) {
  if (command.empty())
    throw UsageError("there is no command to run", "give it after --, as in `sampler run -- make -j2`");
  const OutputOptions& files = options.output;
  if (std::ranges::count(files.paths, output::standard_output) > 0 || files.stats_path == output::standard_output) {
    throw UsageError("`run` cannot write to stdout, which belongs to the command",
                     "name a file, as in -o profile.folded");
  }
  Recorder recorder(options);

  catch_stop_signals(true);
  catch_save_signal(true);
  attach::Command child(command);
  forward_stop_signals(child.id());
  catch_stop_signals();

  // A progress line would be mixed into the command's own output.
  const auto record = [&] { recorder.record(recorder.start(child), {}); };
  const std::optional<attach::ProcessId> fork = attach::fork_into_own_session();
  if (fork == 0) {
    forward_stop_signals(0);
    record();
    return exit_status::done;
  }

  // Whatever goes wrong with the recording, the command runs to its end.
  std::exception_ptr failure;
  int own_status = exit_status::done;
  try {
    if (fork) own_status = attach::wait_for_fork(*fork, stop_requested(), save_requested());
    if (!fork) record();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (recorder.may_still_hold())
    throw attach::Error("sampler had to exit in order to let the command go", "the command runs on by itself");
  const int status = child.wait();
  forward_stop_signals(0);
  if (failure) std::rethrow_exception(failure);
  if (own_status == exit_status::cannot_run || own_status == exit_status::not_found) return own_status;
  return own_status != exit_status::done ? exit_status::run_failed : status;
}

}  // namespace sampler::cli
