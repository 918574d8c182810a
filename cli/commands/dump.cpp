#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "attach/base/error.h"
#include "cli/commands/commands.h"
#include "cli/dump/findings.h"
#include "cli/dump/second_look.h"
#include "cli/exit_if_stuck.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/naming/debuginfod.h"
#include "cli/naming/module_advice.h"
#include "cli/signals.h"
#include "cli/summary/refusals.h"
#include "cli/units.h"
#include "output/io/files.h"

namespace sampler::cli {
namespace {

void warn_of_stops(const Dump& dump) {
  std::map<attach::StopHazard, std::size_t> unstopped;
  for (const DumpedThread& thread : dump.threads) {
    if (thread.hazard) ++unstopped[*thread.hazard];
    if (thread.call_shortened)
      log::warning(fmt::format("a stop may have truncated a system call of thread {}", thread.label.thread_id));
  }
  for (const auto& [hazard, count] : unstopped) {
    log::warning(fmt::format("{} not stopped, and so may lack frames: {}{}", format_count(count, "thread"),
                             attach::describe(hazard),
                             can_be_overridden(hazard) ? "; pass --force-stops to stop them anyway" : ""));
  }
  if (std::ranges::any_of(dump.threads, &DumpedThread::call_is_hidden)) log::warning(attach::hidden_calls_warning);
}

}  // namespace

int dump_command(const TargetWords& words, const DumpOptions& options) {
  Targets targets = open_targets(words, options.selector, options.children, true);
  const bool is_one = targets.processes.size() == 1 && options.selector.is_empty();
  const ExitIfStuck exit_if_stuck(is_one ? words.ids.front() : "");
  Dump dump(targets.id, options.naming);

  // Dying while a thread is held could leave its system call unrepaired.
  catch_stop_signals(true);
  ProcessLooks looks;
  for (const auto& process : targets.processes) looks.try_emplace(process->id(), process, options, dump);
  const attach::Processes more =
      attach::open_more(targets.processes, options.selector, options.children, targets.refusals);
  for (auto process = more.begin(); process != more.end() && !stop_requested(); ++process)
    looks.try_emplace((*process)->id(), *process, options, dump);
  warn_of_stops(dump);
  warn_of_refusals(targets.refusals);
  if (targets.processes.empty() && more.empty())
    throw attach::Error("found nothing to sample among " + targets.description,
                        "list the running processes with `ps -ef`");
  if (dump.threads.empty() && options.wants_thread) {
    throw attach::Error(fmt::format("no thread of {} matches --thread", targets.description),
                        "leave the flag out to see their names");
  }
  if (dump.threads.empty())
    throw attach::Error(is_one ? targets.description + " has exited" : "the processes have exited",
                        "start it again");

  if (options.naming.debuginfod)
    Debuginfod(dump.modules, options.naming.debuginfod_timeout).complete(dump.names.files());
  dump.names.name_all();
  dump.interpret_stacks();
  take_second_look(dump, looks);
  dump.findings = list_findings(dump);
  const auto write = [](std::string_view text) { output::write_file(std::string(output::standard_output), text); };
  options.json ? write_dump_as_json(dump, write) : write(dump_as_text(dump, options.full));
  for (const auto& [problem, remedy] : dump.runtimes.problems) log::warning(fmt::format("{}; {}", problem, remedy));
  if (!options.naming.no_symbols) {
    for (const auto& module : dump.names.files()) std::ranges::for_each(warnings_about(*module), log::warning);
  }
  return exit_status::done;
}

}  // namespace sampler::cli
