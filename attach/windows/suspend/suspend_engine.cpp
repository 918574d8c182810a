#include "attach/windows/suspend/suspend_engine.h"

#include <algorithm>
#include <list>
#include <set>

#include "attach/tick_clock.h"
#include "attach/windows/process/resume_keeper.h"
#include "attach/windows/suspend/sampled_process.h"
// After windows.h.
#include <timeapi.h>

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

// Wakes this thread on time, and keeps it from being put aside while it holds another.
class Alarm {
 public:
  Alarm() {
    constexpr DWORD high_resolution = 2;
    timer_.reset(::CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS));
    is_coarse_ = !timer_;
    if (is_coarse_) {
      timer_.reset(::CreateWaitableTimerExW(nullptr, nullptr, 0, TIMER_ALL_ACCESS));
      ::timeBeginPeriod(1);
    }
    ::SetThreadPriority(::GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
  }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() {
    ::SetThreadPriority(::GetCurrentThread(), THREAD_PRIORITY_NORMAL);
    if (is_coarse_) ::timeEndPeriod(1);
  }

  // Or for less, so that requests are seen.
  void sleep_until(Time time) const {
    LARGE_INTEGER due = {};
    due.QuadPart = -std::min<Duration>(time - Clock::now(), 25ms).count() / 100;
    if (due.QuadPart < 0 && ::SetWaitableTimer(timer_.get(), &due, 0, nullptr, nullptr, FALSE) != FALSE)
      ::WaitForSingleObject(timer_.get(), 100);
  }

 private:
  Handle timer_;
  bool is_coarse_ = false;
};

class Run {
 public:
  Run(const std::shared_ptr<WindowsProcess>& target, const SamplingOptions& options, BatchSink& sink)
      : target_(*target), options_(options), sink_(sink) {
    processes_.emplace_back(target, options, sink, false);
    seen_.insert(target->id());
    look_around(false);
    stats_.processes = std::exchange(stats_.new_processes, 0) + 1;
  }

  SamplingStats sample(const Alarm& alarm, const Requests& requests) {
    target_.let_start();
    start_ = Clock::now();
    const Time end = options_.duration ? start_ + *options_.duration : Time::max();
    Time interval_end = options_.every ? start_ + *options_.every : Time::max();
    for (TickClock clock(options_.period, start_, std::random_device()());;
         alarm.sleep_until(std::min(clock.due(), end))) {
      const Time now = Clock::now();
      if (requests.stop) return take_stats(Ending::asked);
      if (now >= end) return take_stats(Ending::duration);
      if (!target_.is_alive()) return take_stats(Ending::target_exited);
      stats_.was_requested = requests.save.exchange(false);
      if (now >= interval_end || stats_.was_requested) sink_.end_interval(take_stats(Ending::interval));
      while (now >= interval_end) interval_end += *options_.every;
      if (now < clock.due()) continue;
      stats_.missed_ticks += clock.take(now);
      ++(sink_.feedback.is_behind() ? stats_.missed_ticks : stats_.ticks);
      if (sink_.feedback.is_behind()) continue;
      for (SampledProcess& process : processes_) process.tick(now, stats_);
      if (now >= next_look_) look_around(true);
    }
  }

 private:
  // Windows lists those of the whole machine, so this is kept to a twentieth of the time.
  void look_around(bool are_new) {
    const Time start = Clock::now();
    if (options_.children) find_children(are_new);
    const std::vector<ListedThread> threads = list_threads();
    for (auto next = processes_.begin(); next != processes_.end();) {
      const bool has_exited = next != processes_.begin() && !next->process().is_alive();
      has_exited ? next->charge_until(start, true) : next->update_threads(threads, stats_);
      next = has_exited ? processes_.erase(next) : std::next(next);
    }
    next_look_ = start + std::clamp<Duration>(20 * (Clock::now() - start), 20ms, 1s);
  }

  void find_children(bool are_new) {
    const std::vector<ListedProcess> listed = list_processes();
    std::erase_if(seen_, [&](ProcessId id) { return std::ranges::count(listed, id, &ListedProcess::id) == 0; });
    // Those that are added have their turn as parents too.
    for (const SampledProcess& parent : processes_) {
      for (const ListedProcess& one : listed) {
        if (one.parent != parent.process().id() || !seen_.insert(one.id).second) continue;
        try {
          const auto child = open_if_child(one, parent.process());
          if (child) processes_.emplace_back(child, options_, sink_, are_new);
          stats_.new_processes += child ? 1 : 0;
        } catch (const Error& error) {
          if (!std::string_view(error.what()).starts_with("no such"))
            stats_.refusals.add({one.id, one.name, error, true});
        }
      }
    }
  }

  SamplingStats take_stats(Ending ending) {
    const Time now = Clock::now();
    for (SampledProcess& process : processes_) {
      process.charge_until(now, ending != Ending::interval);
      stats_.outliving_children += ending == Ending::target_exited && process.process().is_alive() ? 1 : 0;
    }
    SamplingStats taken = std::exchange(stats_, {.processes = processes_.size()});
    taken.ending = ending;
    taken.engine = "suspend";
    taken.end = now;
    taken.duration = now - std::exchange(start_, now);
    return taken;
  }

  const WindowsProcess& target_;
  const SamplingOptions& options_;
  BatchSink& sink_;
  std::list<SampledProcess> processes_;
  std::set<ProcessId> seen_;
  SamplingStats stats_;
  Time start_;
  Time next_look_;
};

}  // namespace

void SuspendEngine::prepare() { start_keeper(); }

SamplingStats SuspendEngine::run(const Processes& targets, const SamplingOptions& options, BatchSink& sink,
                                 const Requests& requests) {
  if (targets.empty()) return {Ending::target_exited, name(), Clock::now()};
  const auto process = std::static_pointer_cast<WindowsProcess>(targets.front());
  process->check_is_x64();
  const Alarm alarm;
  if (options.delay > Duration()) process->let_start();
  for (const Time start = Clock::now() + options.delay;
       Clock::now() < start && !requests.stop && process->is_alive();)
    alarm.sleep_until(start);
  SamplingStats stats = Run(process, options, sink).sample(alarm, requests);
  if (!start_keeper())
    stats.engine_problem.emplace(
        "sampler could not start its keeper, so to kill it could have left a thread suspended",
        "end it only with Ctrl-C");
  return stats;
}

}  // namespace sampler::attach
