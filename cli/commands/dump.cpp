#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "attach/error.h"
#include "cli/commands/commands.h"
#include "cli/debuginfod.h"
#include "cli/dump/dump.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/module_advice.h"
#include "cli/signals.h"
#include "cli/units.h"
#include "cli/watchdog.h"
#include "output/files.h"
#include "unwind/runtimes/runtime_set.h"
#include "unwind/unwind.h"

namespace sampler::cli {
namespace {

struct Walked {
  std::vector<DumpedThread> threads;
  attach::Inspection inspection;
  attach::Time time;
};

Walked walk_threads(const std::shared_ptr<attach::Process>& process, const DumpOptions& options,
                    unwind::RuntimeSet& runtimes, symbols::ModuleSet& modules) {
  // Some runtimes must be known before a thread is held.
  attach::MemoryMap code = process->read_map();
  std::erase_if(code, [](const attach::Region& region) { return !region.executable; });
  const symbols::AddressSpace before(process, std::move(code), modules);
  runtimes.detect(before);
  runtimes.catch_up(before);
  std::optional<symbols::AddressSpace> space;
  attach::Time caught_up;
  unwind::RuleCache rules;
  const auto walk = [&](const attach::Inspection& inspection, const attach::Snapshot& snapshot,
                        unwind::Frames& frames) {
    if (!space) runtimes.detect(space.emplace(process, *inspection.code, modules, before));
    // What a runtime has cached holds only for snapshots from before it last looked.
    if (snapshot.time >= caught_up) {
      caught_up = attach::Clock::now();
      runtimes.catch_up(*space);
    }
    return unwind::unwind(snapshot, *space, rules, frames, runtimes.steppers());
  };
  const auto try_walk = [&](const attach::Inspection& so_far, const attach::Snapshot& snapshot) {
    unwind::Frames frames;
    const unwind::Walk result = walk(so_far, snapshot, frames);
    return attach::TrialWalk{result.end == unwind::WalkEnd::missing_register,
                             result.wants_stop || result.end != unwind::WalkEnd::root, result.last_piece,
                             result.read_end};
  };
  Walked walked = {{}, attach::inspect(process, {options.wants_thread, options.force_stops}, try_walk)};
  for (const attach::InspectedThread& thread : walked.inspection.threads) {
    DumpedThread& dumped = walked.threads.emplace_back(DumpedThread{thread.label, thread.state, thread.wait});
    if (!thread.snapshot) continue;
    const unwind::Walk result = walk(walked.inspection, *thread.snapshot, dumped.frames);
    dumped.end = result.end;
    dumped.label = *runtimes.with_full_name(std::make_shared<attach::ThreadLabel>(thread.label), result.root());
  }
  walked.time = attach::Clock::now();
  runtimes.finish(space ? *space : before);
  return walked;
}

void warn_of_stops(const std::vector<attach::InspectedThread>& threads) {
  std::map<attach::StopHazard, std::size_t> unstopped;
  for (const attach::InspectedThread& thread : threads) {
    if (thread.hazard) ++unstopped[*thread.hazard];
    if (thread.call_shortened)
      log::warning(fmt::format("a stop may have cut a system call of thread {} short", thread.label.thread_id));
  }
  for (const auto& [hazard, count] : unstopped) {
    log::warning(fmt::format("{} not stopped, and so may lack frames: {}{}", format_count(count, "thread"),
                             attach::describe(hazard),
                             can_be_overridden(hazard) ? "; --force-stops takes the risk" : ""));
  }
  if (std::ranges::any_of(threads, &attach::InspectedThread::call_is_hidden))
    log::warning(attach::hidden_calls_warning);
}

void add_threads(const std::shared_ptr<attach::Process>& process, const DumpOptions& options, Dump& dump) {
  unwind::RuntimeSet runtimes(
      {process, dump.modules, {.interpreter_frames = options.interpreter_frames, .is_one_look = true}});
  Walked walked = walk_threads(process, options, runtimes, dump.modules);
  for (std::size_t index = 0; index < walked.threads.size(); ++index) {
    const attach::InspectedThread& thread = walked.inspection.threads[index];
    DumpedThread& dumped = walked.threads[index];
    if (dumped.end)
      dumped.runtime =
          runtimes.settle({thread.snapshot->time, walked.time, thread.label, dumped.frames, *dumped.end,
                           thread.state != attach::ThreadState::running, thread.snapshot->notes});
    for (auto function = thread.kernel_frames.rbegin(); function != thread.kernel_frames.rend(); ++function) {
      dumped.frames.insert(dumped.frames.begin(), dump.names.add_text(kernel_code, *function));
    }
    for (const unwind::Frame& frame : dumped.frames) dump.names.add(frame);
    dump.threads.push_back(std::move(dumped));
  }
  runtimes.add_to(dump.runtimes);
  warn_of_stops(walked.inspection.threads);
}

}  // namespace

int dump_command(const std::string& target, const DumpOptions& options) {
  const Watchdog watchdog(target);
  const auto process = attach::open_process(target, options.children, true);
  Dump dump(process->id(), options.naming);

  // Dying while a thread is held could leave its system call unmended.
  catch_stop_signals(true);
  add_threads(process, options, dump);
  if (options.children) {
    for (const auto& child : attach::open_descendants(*process)) add_threads(child, options, dump);
  }
  if (dump.threads.empty() && options.wants_thread) {
    throw attach::Error(fmt::format("no thread of process {} matches --thread", process->id()),
                        "leave the flag out to see their names");
  }
  if (dump.threads.empty())
    throw attach::Error(fmt::format("process {} has exited", process->id()), "start it again");

  if (options.naming.debuginfod)
    Debuginfod(dump.modules, options.naming.debuginfod_timeout).complete(dump.names.used_modules());
  dump.names.name_all();
  dump.deadlocks = find_deadlocks(dump.threads);
  output::write_file(std::string(output::standard_output), options.json ? dump_as_json(dump) : dump_as_text(dump));
  for (const auto& [problem, remedy] : dump.runtimes.problems) log::warning(fmt::format("{}; {}", problem, remedy));
  if (!options.naming.no_symbols) {
    for (const symbols::ModuleId id : dump.names.used_modules()) warn_of_problems(dump.modules[id]);
  }
  return exit_status::done;
}

}  // namespace sampler::cli
