#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "attach/base/error.h"
#include "cli/commands/commands.h"
#include "cli/dump/dump.h"
#include "cli/exit_if_stuck.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/naming/debuginfod.h"
#include "cli/naming/module_advice.h"
#include "cli/resolve/resolver.h"
#include "cli/signals.h"
#include "cli/summary/refusals.h"
#include "cli/units.h"
#include "output/io/files.h"

namespace sampler::cli {
namespace {

// Each thread has one.
class SamplesByThread final : public SampleSink {
 public:
  void add(const Sample& sample) override { samples_.emplace(sample.thread->thread_id, sample); }

  const Sample* find(attach::ThreadId thread) const {
    const auto found = samples_.find(thread);
    return found != samples_.end() ? &found->second : nullptr;
  }

 private:
  std::map<attach::ThreadId, Sample> samples_;
};

attach::RawSample raw_sample_of(attach::InspectedThread& thread) {
  attach::RawSample raw = {.label = std::make_shared<attach::ThreadLabel>(thread.label),
                           .feedback = std::make_shared<attach::Feedback::ForThread>(),
                           .count = 1,
                           .snapshot = std::move(*thread.snapshot)};
  if (thread.state != attach::ThreadState::running)
    raw.wait_info = std::make_shared<attach::WaitInfo>(attach::WaitInfo{thread.state});
  return raw;
}

// Their snapshots go to `resolver`.
std::vector<attach::InspectedThread> inspect_threads(const std::shared_ptr<attach::Process>& process,
                                                     const DumpOptions& options, Resolver& resolver) {
  // Some runtimes must be known before a thread is stopped.
  const auto code = std::make_shared<attach::MemoryMap>(process->read_map());
  std::erase_if(*code, [](const attach::Region& region) { return !region.executable; });
  resolver.add({process, code});

  const auto try_walk = [&](const attach::Inspection& so_far, const attach::Snapshot& snapshot) {
    const unwind::Walk walk = resolver.try_unwind(process, so_far.code, snapshot);
    return attach::TrialWalk{walk.end == unwind::WalkEnd::missing_register,
                             walk.wants_stop || walk.end != unwind::WalkEnd::root, walk.last_piece, walk.read_end};
  };
  attach::Inspection inspection = attach::inspect(process, {options.wants_thread, options.force_stops}, try_walk);
  attach::Batch batch = {process, code, {}, true};
  for (attach::InspectedThread& thread : inspection.threads) {
    if (thread.snapshot) batch.samples.push_back(raw_sample_of(thread));
  }
  if (!batch.samples.empty()) batch.code = inspection.code;
  resolver.add(std::move(batch));
  resolver.drain();
  return std::move(inspection.threads);
}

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

void add_threads(const std::shared_ptr<attach::Process>& process, const DumpOptions& options, Dump& dump) {
  SamplesByThread samples;
  Resolver resolver(dump.modules, {.interpreter_frames = options.interpreter_frames, .is_one_look = true}, samples);
  const std::vector<attach::InspectedThread> threads = inspect_threads(process, options, resolver);
  NameRequester requester(dump.modules);
  for (const attach::InspectedThread& thread : threads) {
    DumpedThread& dumped = dump.threads.emplace_back(DumpedThread{
        thread.label, thread.state, thread.wait, thread.hazard, thread.call_shortened, thread.call_is_hidden});
    for (const std::string& function : thread.kernel_frames)
      dumped.frames.push_back(requester.add_kernel_function(function));
    const Sample* sample = samples.find(thread.label.thread_id);
    if (sample == nullptr) continue;
    dumped.label = *sample->thread;
    dumped.end = sample->stack->end;
    dumped.runtime = sample->labels.runtime;
    for (const unwind::Frame& frame : sample->stack->frames) requester.add(dumped.frames.emplace_back(frame));
  }
  dump.names.add(requester.take());
  dump.runtimes.append(resolver.take_report());
}

}  // namespace

int dump_command(const TargetWords& words, const DumpOptions& options) {
  Targets targets = open_targets(words, options.selector, options.children, true);
  const bool is_one = targets.processes.size() == 1 && options.selector.is_empty();
  const ExitIfStuck exit_if_stuck(is_one ? words.ids.front() : "");
  Dump dump(targets.id, options.naming);

  // Dying while a thread is held could leave its system call unrepaired.
  catch_stop_signals(true);
  for (const auto& process : targets.processes) add_threads(process, options, dump);
  const attach::Processes more =
      attach::open_more(targets.processes, options.selector, options.children, targets.refusals);
  for (auto process = more.begin(); process != more.end() && !stop_requested(); ++process)
    add_threads(*process, options, dump);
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
  dump.deadlocks = find_deadlocks(dump.threads);
  output::write_file(std::string(output::standard_output), options.json ? dump_as_json(dump) : dump_as_text(dump));
  for (const auto& [problem, remedy] : dump.runtimes.problems) log::warning(fmt::format("{}; {}", problem, remedy));
  if (!options.naming.no_symbols) {
    for (const auto& module : dump.names.files()) std::ranges::for_each(warnings_about(*module), log::warning);
  }
  return exit_status::done;
}

}  // namespace sampler::cli
