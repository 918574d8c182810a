#include "attach/linux/sampling/tick_engine.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "attach/linux/ptrace/tracer_thread.h"
#include "attach/linux/sampling/tick_loop.h"
#include "attach/stuck_detector.h"

namespace sampler::attach {
namespace {

// All that a tracer thread uses. It is never freed if that thread is stuck.
struct TracerState {
  std::unique_ptr<SharedEvents> events;
  SamplingContext context;
  std::optional<TickLoop> loop;
};

}  // namespace

void TickEngine::prepare() {
  events_ = EventAccess::probe();
  if (method_ != CaptureMethod::events || events_.allows_any()) return;
  const Error refusal = events_.refusal();
  throw Error(refusal.what(), refusal.remedy() + "; --engine ptrace needs no events");
}

void TickEngine::open_events(const SamplingOptions& options) {
  if (options.mode != Mode::cpu) {
    if (options.kernel_frames)
      problems_.kernel_frames_problem.emplace("in wall mode only waits have the kernel's frames", "use --mode cpu");
    return;
  }
  if (method_ == CaptureMethod::stops) {
    const Error problem("--engine ptrace sees only the threads that run at a tick", "leave --engine out");
    problems_.brief_work_problem = events_.allows_any() ? problem : events_.refusal();
    if (options.kernel_frames)
      problems_.kernel_frames_problem.emplace("--engine ptrace cannot see into the kernel", problem.remedy());
    return;
  }
  if (options.kernel_frames) problems_.kernel_frames_problem = events_.add_kernel_frames();
  if (!events_.allows_any()) {
    problems_.brief_work_problem = events_.refusal();
    return;
  }
  const bool follows_children = options.children || !options.selector.is_empty();
  shared_events_ = SharedEvents::open(events_, {options.period, options.max_overhead}, follows_children);
  if (!shared_events_)
    problems_.brief_work_problem.emplace("there is no room for a perf buffer on each CPU",
                                         "raise `ulimit -l` and `ulimit -n`");
}

void TickEngine::expect(ProcessId command, const SamplingOptions& options) {
  if (options.delay > Duration()) return;
  has_opened_events_ = true;
  open_events(options);
  if (shared_events_ && shared_events_->cover_command(command)) command_ = {command, Clock::now()};
}

SamplingStats TickEngine::run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                              const Requests& requests) {
  const std::string_view engine = method_ == CaptureMethod::events ? "perf" : "ptrace";
  if (targets.empty() && options.selector.is_empty() && !command_)
    return {Ending::target_exited, engine, Clock::now()};
  LinuxProcesses named;
  for (const auto& target : targets) named.push_back(std::static_pointer_cast<LinuxProcess>(target));
  const auto has_target = [&] {
    return !options.selector.is_empty() || std::ranges::any_of(named, &LinuxProcess::find_live_thread);
  };
  const Time first_tick = Clock::now() + options.delay;
  if (!has_opened_events_) open_events(options);
  while (Clock::now() < first_tick && !requests.stop && has_target())
    std::this_thread::sleep_until(std::min(first_tick, Clock::now() + TickLoop::longest_sleep));
  prefer_own_death();

  // All that touches the target is on the tracer thread, which is watched.
  LinuxProcess* first = named.empty() ? nullptr : named.front().get();
  SharedEvents* shared = shared_events_.get();
  std::unique_ptr<TracerState> state(
      new TracerState{std::move(shared_events_), {options, sink, method_, events_, shared, PendingStops(first)}});
  std::optional<TickLoop>& loop = state->loop;
  const auto sample = [&, &context = state->context] {
    if (!loop) {
      context.tick = {Clock::now(), Clock::now()};
      loop.emplace(context, named, command_, requests, problems_);
    }
    ::pthread_setname_np(::pthread_self(), "tracer");
    loop->run();
  };
  const auto is_overdue = [&] {
    return requests.stop || (options.duration && Clock::now() > first_tick + *options.duration);
  };
  TracerEnd end = TracerEnd::suspended;
  while (end == TracerEnd::suspended) end = run_on_tracer_thread(first, sample, is_overdue);
  SamplingStats stats = {Ending::asked, engine, Clock::now()};
  if (end == TracerEnd::done)
    end = run_on_tracer_thread(
        first, [&] { stats = loop.value().finish(); }, [] { return true; });
  if (end != TracerEnd::stuck) return stats;

  if (TracerState* abandoned = state.release(); abandoned->loop) stats = abandoned->loop->salvage();
  stats.ending = requests.stop ? Ending::asked : is_overdue() ? Ending::duration : Ending::interval;
  stats.engine_problem =
      stuck_error(named.size() == 1 && options.selector.is_empty() ? std::to_string(first->id()) : "");
  stats.may_still_hold = may_hold_threads();
  return stats;
}

}  // namespace sampler::attach
