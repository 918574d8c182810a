#include "attach/linux/sampling/tick_loop.h"

#include <algorithm>
#include <random>

#include "attach/linux/ptrace/tracer_thread.h"

namespace sampler::attach {

using namespace std::chrono_literals;

constexpr Duration longest_coast = 20ms;
constexpr Duration calm_coast = 40ms;
constexpr Duration calm_after = 500ms;

TickLoop::TickLoop(SamplingContext& context, const LinuxProcesses& named, std::optional<CoveredCommand> command,
                   const Requests& requests, SamplingStats problems)
    : context_(context),
      processes_(context, named, command ? std::optional(command->id) : std::nullopt),
      requests_(requests),
      problems_(std::move(problems)),
      ticks_(context.options.period, Time(), std::random_device()()),
      next_drain_(context.shared_events != nullptr ? Time() : Time::max()) {
  const SamplingOptions& options = context.options;
  // In wall mode each thread's time is charged from before the processes were opened.
  const Time now = options.mode == Mode::cpu ? Clock::now() : context_.tick.previous;
  context_.tick = {now, now};
  context_.last_news = now;
  ticks_.restart(now);
  interval_start_ = command ? command->start : now;
  interval_end_ = options.every ? interval_start_ + *options.every : Time::max();
  end_ = options.duration ? interval_start_ + *options.duration : Time::max();
}

void TickLoop::run() {
  while (!is_over()) {
    const Time now = Clock::now();
    if (now >= std::min(next_look(), next_drain_)) drain_events(now);
    if (now >= next_look()) tick(now);
    context_.stops.serve_prompt();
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

SamplingStats TickLoop::finish() {
  const std::size_t living = processes_.finish(finished_);
  if (context_.stats.ending == Ending::target_exited) context_.stats.outliving_children = living;
  return take_stats(finished_);
}

SamplingStats TickLoop::take_stats(Time end) {
  SamplingStats stats = std::exchange(context_.stats, {});
  context_.stats.processes = processes_.size();
  stats.end = end;
  stats.refusals = processes_.take_refusals();
  stats.throttling = context_.throttling.take();
  stats.copies_problem = context_.copies_problem;
  stats.event_period = context_.event_periods().usual;
  stats.add_problems_of(problems_);
  stats.duration = std::max(end - std::exchange(interval_start_, end), Duration());
  const bool by_events = context_.method == CaptureMethod::events ||
                         (context_.method == CaptureMethod::either && stats.event_samples > stats.stops.count());
  stats.engine = by_events ? "perf" : "ptrace";
  return stats;
}

void TickLoop::end_interval(Time now) {
  context_.stats.was_requested = requests_.save.exchange(false);
  if (const auto& every = context_.options.every; every && now >= interval_end_)
    interval_end_ += ((now - interval_end_) / *every + 1) * *every;
  // The last interval is saved as the recording ends.
  if (end_ - now < longest_sleep) return;
  processes_.end_interval();
  context_.stats.ending = Ending::interval;
  context_.sink.end_interval(take_stats(now));
}

void TickLoop::drain_events(Time now) {
  if (context_.kernel_copier) context_.kernel_copier->collect();
  if (context_.shared_events == nullptr) return;
  // A child that runs an interpreter should not wait long for its first stop.
  const Duration longest = context_.options.children ? 10ms : longest_coast;
  const Duration for_copies = context_.kernel_copier ? context_.kernel_copier->patience() : longest;
  next_drain_ =
      now + std::clamp<Duration>(std::min(context_.shared_events->patience(), for_copies), 250us, longest);
  if (!context_.sink.feedback.is_behind()) processes_.drain_events();
}

// Each look finds the caches cold, here and in the sink. News still comes with each drain, and ends the calm.
bool TickLoop::is_calm() const {
  return !context_.options.children && context_.options.selector.is_empty() &&
         context_.tick.time > std::max(context_.last_news, context_.every_tick_until) + calm_after;
}

// While events do all the sampling, it is enough to empty their rings when the smallest is a third full.
Duration TickLoop::coasting_time() const {
  const std::multiset<std::size_t>& rings = context_.rings.sizes;
  if (context_.options.mode != Mode::cpu || context_.method == CaptureMethod::stops ||
      (rings.empty() && context_.shared_events == nullptr) || processes_.polls_for_children() ||
      context_.tick.time <= context_.every_tick_until)
    return {};
  if (rings.empty())
    return std::max((is_calm() ? calm_coast : longest_coast) - context_.options.period, Duration());
  const auto periods = static_cast<Duration::rep>(*rings.begin() / max_event_stack_bytes / 3);
  return std::clamp<Duration>((periods - 1) * context_.options.period, {}, longest_coast);
}

// Asking about the quota uses it up too.
Time TickLoop::next_look() const { return ticks_.due() + (context_.quota.is_waiting() ? 3ms : coasting_time()); }

bool TickLoop::is_over() {
  const Time now = Clock::now();
  const bool exited =
      context_.options.selector.is_empty() && processes_.have_all_exited(now - context_.tick.time > longest_sleep);
  context_.stats.ending = exited ? Ending::target_exited : requests_.stop ? Ending::asked : Ending::duration;
  return exited || requests_.stop || now >= end_;
}

void TickLoop::tick(Time now) {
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

}  // namespace sampler::attach
