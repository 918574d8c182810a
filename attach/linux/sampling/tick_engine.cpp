#include "attach/linux/sampling/tick_engine.h"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <random>
#include <thread>

#include "attach/linux/process/child_finder.h"
#include "attach/linux/ptrace/tracer_thread.h"
#include "attach/linux/sampling/exited_children_cpu.h"
#include "attach/linux/sampling/sampled_process.h"
#include "attach/stuck_detector.h"
#include "attach/tick_clock.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

// How soon a request to end, or the target's exit, is noticed when ticks are far apart.
constexpr Duration longest_sleep = 25ms;

// One recording. It never waits for a stop: a thread that is queued for a core, or in disk wait, stops much later.
class TickLoop {
 public:
  TickLoop(std::shared_ptr<LinuxProcess> target, const SamplingOptions& options, BatchSink& sink,
           CaptureMethod method, const EventAccess& events, const Requests& requests)
      : context_{options, sink, method, events, PendingStops(*target), QuotaGuard(*target)},
        target_(std::move(target)),
        requests_(requests),
        ticks_(options.period, Time(), std::random_device()()) {
    context_.tick = {Clock::now(), Clock::now()};
    if (options.children) children_.emplace(target_);
    add_process(target_, false);

    // In wall mode each thread's time is charged from before that.
    const Time start = options.mode == Mode::cpu ? Clock::now() : context_.tick.previous;
    context_.tick = {start, start};
    ticks_.restart(start);
    interval_start_ = start;
    interval_end_ = options.every ? start + *options.every : Time::max();
    end_ = options.duration ? start + *options.duration : Time::max();
  }

  // Samples until the recording is over or this program is to be suspended. No thread is held afterwards.
  void run() {
    while (!is_over()) {
      const Time now = Clock::now();
      if (now >= next_look()) tick(now);
      if (context_.stops.is_empty()) flush_batches();
      if (now >= interval_end_ || requests_.save) end_interval(now);
      if (wait_for_stop(std::min({next_look(), interval_end_, end_, now + longest_sleep})) ==
          Wakening::suspend_asked)
        break;
      context_.stops.serve();
    }
    finished_ = std::min(Clock::now(), end_);
    context_.stops.finish();
  }

  SamplingStats finish() {
    for (SampledProcess& process : processes_) process.close(finished_);
    add_unseen_children();
    for (SampledProcess& process : processes_) {
      process.finish();
      if (context_.stats.ending == Ending::target_exited && process.process().find_live_thread())
        ++context_.stats.outliving_children;
    }
    return take_stats(finished_);
  }

  // In place of `finish`, once the tracer has been abandoned.
  SamplingStats salvage() { return take_stats(std::min(Clock::now(), end_)); }

 private:
  void add_process(const std::shared_ptr<LinuxProcess>& process, bool is_new) {
    processes_.emplace_back(context_, process, is_new);
    ++context_.stats.new_processes;
  }

  SamplingStats take_stats(Time end) {
    SamplingStats stats = std::exchange(context_.stats, {});
    context_.stats.processes = processes_.size();
    stats.end = end;
    stats.duration = std::max(end - std::exchange(interval_start_, end), Duration());
    const bool by_events = context_.method == CaptureMethod::events ||
                           (context_.method == CaptureMethod::either && stats.event_samples > stats.stops.count());
    stats.engine = by_events ? "perf" : "ptrace";
    stats.kernel_time_unseen =
        stats.event_samples > 0 && !context_.events.sees_kernel() && context_.options.mode == Mode::cpu;
    return stats;
  }

  void add_unseen_children() {
    Duration collected{};
    for (const SampledProcess& process : processes_) collected += process.collected_cpu();
    processes_.front().add_unseen("[exited processes]", "[exited threads]",
                                  exited_children_.take_unseen(collected));
  }

  void end_interval(Time now) {
    context_.stats.was_requested = requests_.save.exchange(false);
    if (const auto& every = context_.options.every; every && now >= interval_end_)
      interval_end_ += ((now - interval_end_) / *every + 1) * *every;
    // The last interval is saved as the recording ends.
    if (end_ - now < longest_sleep) return;
    add_unseen_children();
    for (SampledProcess& process : processes_) process.end_interval();
    context_.stats.ending = Ending::interval;
    context_.sink.end_interval(take_stats(now));
  }

  // While events do all the sampling, it is enough to empty their rings when the smallest is a third full.
  Duration coasting_time() const {
    if (context_.options.mode != Mode::cpu || context_.method == CaptureMethod::stops ||
        context_.rings.sizes.empty() || children_ || context_.tick.time <= context_.every_tick_until)
      return {};
    const auto periods = static_cast<Duration::rep>(*context_.rings.sizes.begin() / max_event_stack_bytes / 3);
    return std::clamp<Duration>((periods - 1) * context_.options.period, {}, 20ms);
  }

  // Asking about the quota uses it up too.
  Time next_look() const { return ticks_.due() + (context_.quota.is_waiting() ? 3ms : coasting_time()); }

  bool is_over() {
    const Time now = Clock::now();
    const bool exited = !processes_.front().has_threads() ||
                        (now - context_.tick.time > longest_sleep && !target_->find_live_thread());
    context_.stats.ending = exited ? Ending::target_exited : requests_.stop ? Ending::asked : Ending::duration;
    return exited || requests_.stop || now >= end_;
  }

  void tick(Time now) {
    SamplingStats& stats = context_.stats;
    const std::uint64_t passed = ticks_.take(now);
    (coasting_time() > Duration() && !context_.quota.is_waiting() ? stats.ticks : stats.missed_ticks) += passed;
    if (context_.quota.is_waiting()) stats.ticks_over_quota += passed + (context_.quota.allows_stop(now) ? 0 : 1);
    if (context_.sink.feedback.is_behind() || context_.quota.is_waiting()) {
      ++stats.missed_ticks;
      return;
    }
    const Time previous = context_.tick.time;
    ++context_.stats.ticks;
    context_.tick = {now, previous, context_.tick.number + 1, now - previous > 2 * context_.options.period + 250ms};
    if (children_) {
      for (const auto& child : children_->find_new(now, context_.stops.between_reads()))
        add_process(child, context_.tick.number > 1);
    }
    for (auto process = processes_.begin(); process != processes_.end();) {
      context_.stops.serve_awaited();
      if (!context_.stops.is_empty()) process->flush_if_due(now);
      process->tick();
      process = process->has_threads() || process == processes_.begin() ? std::next(process) : drop_child(process);
    }
  }

  std::list<SampledProcess>::iterator drop_child(std::list<SampledProcess>::iterator child) {
    child->close(context_.tick.previous);
    child->finish();
    context_.stops.account();
    exited_children_.note_departed(child->explained_cpu());
    if (children_) children_->forget(child->process());
    return processes_.erase(child);
  }

  void flush_batches() {
    const Time now = Clock::now();
    for (SampledProcess& process : processes_) process.flush_if_due(now);
  }

  SamplingContext context_;
  std::shared_ptr<LinuxProcess> target_;
  Requests requests_;

  Time interval_start_;
  Time interval_end_;
  Time end_;
  Time finished_;
  TickClock ticks_;
  std::optional<ChildFinder> children_;
  ExitedChildrenCpu exited_children_;
  std::list<SampledProcess> processes_;  // the target first
};

}  // namespace

void TickEngine::prepare() {
  events_ = EventAccess::probe();
  if (method_ == CaptureMethod::events && !events_.allows_any()) throw events_.refusal();
}

SamplingStats TickEngine::run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                              const Requests& requests) {
  if (targets.empty())
    return {Ending::target_exited, method_ == CaptureMethod::events ? "perf" : "ptrace", Clock::now()};
  const auto process = std::static_pointer_cast<LinuxProcess>(targets.front());
  const Time first_tick = Clock::now() + options.delay;
  while (Clock::now() < first_tick && !requests.stop && process->find_live_thread()) {
    std::this_thread::sleep_until(std::min(first_tick, Clock::now() + longest_sleep));
  }
  prefer_own_death();

  // All that touches the target is on the tracer thread, which is watched.
  std::unique_ptr<TickLoop> loop;
  const auto sample = [&] {
    if (!loop) loop = std::make_unique<TickLoop>(process, options, sink, method_, events_, requests);
    ::pthread_setname_np(::pthread_self(), "tracer");
    loop->run();
  };
  const auto is_overdue = [&] {
    return requests.stop || (options.duration && Clock::now() > first_tick + *options.duration);
  };
  TracerEnd end = TracerEnd::suspended;
  while (end == TracerEnd::suspended) end = run_on_tracer_thread(*process, sample, is_overdue);
  SamplingStats stats = {Ending::asked, method_ == CaptureMethod::events ? "perf" : "ptrace", Clock::now()};
  if (end == TracerEnd::done)
    end = run_on_tracer_thread(
        *process, [&] { stats = loop->finish(); }, [] { return true; });
  if (end != TracerEnd::stuck) return stats;

  if (TickLoop* abandoned = loop.release()) stats = abandoned->salvage();
  stats.ending = requests.stop ? Ending::asked : is_overdue() ? Ending::duration : Ending::interval;
  stats.engine_problem = stuck_error(std::to_string(process->id()));
  stats.may_still_hold = may_hold_threads();
  return stats;
}

}  // namespace sampler::attach
