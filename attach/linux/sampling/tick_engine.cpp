#include "attach/linux/sampling/tick_engine.h"

#include <pthread.h>

#include <algorithm>
#include <random>
#include <thread>

#include "attach/linux/ptrace/tracer_thread.h"
#include "attach/linux/sampling/process_set.h"
#include "attach/stuck_detector.h"
#include "attach/tick_clock.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

// How soon a request to end, or the target's exit, is noticed when ticks are far apart.
constexpr Duration longest_sleep = 25ms;
constexpr Duration longest_coast = 20ms;

// One recording. It never waits for a stop: a thread that is queued for a core, or in disk wait, stops much later.
class TickLoop {
 public:
  TickLoop(SamplingContext& context, const LinuxProcesses& named, std::optional<ProcessId> command,
           const Requests& requests)
      : context_(context),
        processes_(context, named, command),
        requests_(requests),
        ticks_(context.options.period, Time(), std::random_device()()) {
    const SamplingOptions& options = context.options;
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
      if (now >= std::min(next_look(), next_drain_)) drain_events(now);
      if (now >= next_look()) tick(now);
      if (context_.stops.is_empty()) processes_.flush_batches();
      if (now >= interval_end_ || requests_.save) end_interval(now);
      if (is_over()) break;
      if (wait_for_stop(std::min({next_look(), next_drain_, interval_end_, end_, now + longest_sleep})) ==
          Wakening::suspend_asked)
        break;
      context_.stops.serve();
    }
    finished_ = std::min(Clock::now(), end_);
    context_.stops.finish();
  }

  SamplingStats finish() {
    const std::size_t living = processes_.finish(finished_);
    if (context_.stats.ending == Ending::target_exited) context_.stats.outliving_children = living;
    return take_stats(finished_);
  }

  // For the statistics of each interval.
  std::optional<Error> kernel_frames_problem;
  std::optional<Error> brief_work_problem;

  // In place of `finish`, once the tracer has been abandoned.
  SamplingStats salvage() { return take_stats(std::min(Clock::now(), end_)); }

 private:
  SamplingStats take_stats(Time end) {
    SamplingStats stats = std::exchange(context_.stats, {});
    context_.stats.processes = processes_.size();
    stats.end = end;
    stats.refusals = processes_.take_refusals();
    stats.throttling = context_.throttling.take();
    stats.kernel_frames_problem = kernel_frames_problem;
    stats.brief_work_problem = brief_work_problem;
    stats.duration = std::max(end - std::exchange(interval_start_, end), Duration());
    const bool by_events = context_.method == CaptureMethod::events ||
                           (context_.method == CaptureMethod::either && stats.event_samples > stats.stops.count());
    stats.engine = by_events ? "perf" : "ptrace";
    stats.kernel_time_unseen =
        stats.event_samples > 0 && !context_.events.sees_kernel() && context_.options.mode == Mode::cpu;
    return stats;
  }

  void end_interval(Time now) {
    context_.stats.was_requested = requests_.save.exchange(false);
    if (const auto& every = context_.options.every; every && now >= interval_end_)
      interval_end_ += ((now - interval_end_) / *every + 1) * *every;
    // The last interval is saved as the recording ends.
    if (end_ - now < longest_sleep) return;
    processes_.end_interval();
    context_.stats.ending = Ending::interval;
    context_.sink.end_interval(take_stats(now));
  }

  void drain_events(Time now) {
    if (context_.shared_events == nullptr) return;
    // A child that runs an interpreter should not wait long for its first stop.
    const Duration longest = context_.options.children ? 5ms : longest_coast;
    next_drain_ = now + std::clamp<Duration>(context_.shared_events->patience(), 250us, longest);
    if (!context_.sink.feedback.is_behind()) processes_.drain_events();
  }

  // While events do all the sampling, it is enough to empty their rings when the smallest is a third full.
  Duration coasting_time() const {
    const std::multiset<std::size_t>& rings = context_.rings.sizes;
    if (context_.options.mode != Mode::cpu || context_.method == CaptureMethod::stops ||
        (rings.empty() && context_.shared_events == nullptr) || processes_.polls_for_children() ||
        context_.tick.time <= context_.every_tick_until)
      return {};
    if (rings.empty()) return std::max(longest_coast - context_.options.period, Duration());
    const auto periods = static_cast<Duration::rep>(*rings.begin() / max_event_stack_bytes / 3);
    return std::clamp<Duration>((periods - 1) * context_.options.period, {}, longest_coast);
  }

  // Asking about the quota uses it up too.
  Time next_look() const { return ticks_.due() + (context_.quota.is_waiting() ? 3ms : coasting_time()); }

  bool is_over() {
    const Time now = Clock::now();
    const bool exited = context_.options.selector.is_empty() &&
                        processes_.have_all_exited(now - context_.tick.time > longest_sleep);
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
    processes_.tick();
  }

  SamplingContext& context_;
  ProcessSet processes_;
  Requests requests_;

  Time interval_start_;
  Time interval_end_;
  Time end_;
  Time finished_;
  TickClock ticks_;
  Time next_drain_ = context_.shared_events != nullptr ? Time() : Time::max();
};

// All that a tracer thread uses. It is never freed if that thread is stuck.
struct Session {
  std::unique_ptr<SharedEvents> events;
  LinuxProcesses named;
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
      kernel_frames_problem_.emplace("in wall mode only waits have the kernel's frames", "use --mode cpu");
    return;
  }
  if (method_ == CaptureMethod::stops) {
    const Error problem("--engine ptrace sees only the threads that run at a tick", "leave --engine out");
    brief_work_problem_ = events_.allows_any() ? problem : events_.refusal();
    if (options.kernel_frames)
      kernel_frames_problem_.emplace("--engine ptrace cannot see into the kernel", problem.remedy());
    return;
  }
  if (options.kernel_frames) kernel_frames_problem_ = events_.add_kernel_frames();
  if (!events_.allows_any()) {
    brief_work_problem_ = events_.refusal();
    return;
  }
  const bool follows_children = options.children || !options.selector.is_empty();
  shared_events_ = SharedEvents::open(events_, {options.period, options.max_overhead}, follows_children);
  if (!shared_events_)
    brief_work_problem_.emplace("there is no room for a perf buffer on each CPU",
                                "raise `ulimit -l` and `ulimit -n`");
}

void TickEngine::expect(ProcessId command, const SamplingOptions& options) {
  if (options.delay > Duration()) return;
  has_opened_events_ = true;
  open_events(options);
  if (shared_events_ && shared_events_->cover_command(command)) command_ = command;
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
    std::this_thread::sleep_until(std::min(first_tick, Clock::now() + longest_sleep));
  prefer_own_death();

  // All that touches the target is on the tracer thread, which is watched.
  LinuxProcess* first = named.empty() ? nullptr : named.front().get();
  SharedEvents* shared = shared_events_.get();
  std::unique_ptr<Session> session(new Session{
      std::move(shared_events_), named, {options, sink, method_, events_, shared, PendingStops(first)}});
  std::optional<TickLoop>& loop = session->loop;
  const auto sample = [&, &context = session->context] {
    if (!loop) {
      context.tick = {Clock::now(), Clock::now()};
      context.rings.total_size = shared != nullptr ? shared->ring_bytes() : 0;
      loop.emplace(context, named, command_, requests);
      loop->kernel_frames_problem = kernel_frames_problem_;
      loop->brief_work_problem = brief_work_problem_;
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

  if (Session* abandoned = session.release(); abandoned->loop) stats = abandoned->loop->salvage();
  stats.ending = requests.stop ? Ending::asked : is_overdue() ? Ending::duration : Ending::interval;
  stats.engine_problem =
      stuck_error(named.size() == 1 && options.selector.is_empty() ? std::to_string(first->id()) : "");
  stats.may_still_hold = may_hold_threads();
  return stats;
}

}  // namespace sampler::attach
