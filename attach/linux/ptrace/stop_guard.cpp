#include "attach/linux/ptrace/stop_guard.h"

#include <sched.h>

#include "attach/linux/process/own_needs.h"
#include "attach/linux/syscalls/system_calls.h"
#include "attach/linux/syscalls/transfers.h"

namespace sampler::attach {

using namespace std::chrono_literals;

// After a thread was last found in a fragile call.
constexpr Duration caution_lasts = 1s;

StopGuard::Filters StopGuard::judge_filters(unsigned count) const {
  if (harmful_[count]) return Filters::harmful;
  if (count == 0 || harmless_[count]) return Filters::harmless;
  if (presumed_harmless_[count]) return Filters::presumed_harmless;
  return are_filters_readable_ ? Filters::to_be_read : Filters::unreadable;
}

std::optional<StopHazard> StopGuard::hazard(Thread& thread, const TaskStat& stat, Time now) {
  if (now >= thread.filters_hold_until) {
    thread.filters = count_filters(process_, thread.id);
    thread.filters_hold_until = now + 100ms;
    if (judge_filters(thread.filters) == Filters::unreadable)
      presumed_harmless_[thread.filters] = has_our_harmless_filters(process_, thread.filters);
  }
  // A stop would cut its requests short, and leave no trace of that.
  if (stat.is_kernel_worker) return StopHazard::kernel_worker;
  if (is_forced_) return std::nullopt;
  if (!is_needed_by_us_) is_needed_by_us_ = process_.was_selected && is_needed_by_us(process_);
  if (*is_needed_by_us_) return StopHazard::needed_by_sampler;
  if (judge_filters(thread.filters) == Filters::harmful) return StopHazard::harmful_filter;
  if (judge_filters(thread.filters) == Filters::unreadable) return StopHazard::unread_filter;
  // It would wait for a tracer that any other thread can keep from its core.
  if (stat.policy == SCHED_FIFO || stat.policy == SCHED_RR || stat.policy == SCHED_DEADLINE)
    return StopHazard::real_time;
  if (has_shortened_call_) return StopHazard::shortened_call;
  return now < thread.fragile_until ? std::optional(StopHazard::fragile_call) : std::nullopt;
}

bool StopGuard::allows_stop_in(const Thread& thread, ThreadState state,
                               const std::optional<BlockedCall>& call) const {
  // Keeping a wait from `restart_syscall` starts its timeout afresh.
  const bool may_restart = judge_filters(thread.filters) == Filters::harmless;
  if (!call) return may_restart && sleeps_in_resumable_wait(process_, thread.id);
  return survives_stop(state, *call) && (may_restart || !resumes_through_restart_call(*call));
}

void StopGuard::note_wait(Thread& thread, const BlockedCall& call) const {
  if (!is_forced_ && !has_shortened_call_ && is_fragile_transfer(process_, thread.id, call)) {
    thread.fragile_until = Time::max();
  } else {
    note_running(thread, Clock::now());
  }
}

void StopGuard::note_running(Thread& thread, Time now) {
  thread.fragile_until = std::min(thread.fragile_until, now + caution_lasts);
}

bool StopGuard::is_watching(Thread& thread, const TaskStat& stat, Time now) const {
  const bool works_in_kernel = stat.system_cpu > Duration() && 3 * stat.system_cpu >= stat.user_cpu;
  if (!thread.watched_until) thread.watched_until = works_in_kernel && !is_forced_ ? now + 10ms : now;
  return now < *thread.watched_until;
}

bool StopGuard::takes_turn(Time now) {
  constexpr unsigned stops_on_trial = 8;
  if (stops_ >= stops_on_trial || is_forced_) return true;
  if (now < next_turn_) return false;
  // Or until that stop has come: a thread that is queued for a core must not keep the others waiting for long.
  next_turn_ = now + 5ms;
  return true;
}

StopGuard::Filters StopGuard::examine_filters(Thread& thread, const StoppedThread& stopped) {
  thread.filters = count_filters(process_, thread.id);
  if (thread.filters == 0 || !are_filters_readable_) return judge_filters(thread.filters);
  const std::optional<bool> are_harmless = read_filters(stopped);
  thread.filters_read = thread.filters;
  are_filters_readable_ = are_harmless.has_value();
  if (are_harmless) (*are_harmless ? harmless_ : harmful_).set(thread.filters);
  return judge_filters(thread.filters);
}

BrokenCall StopGuard::repair(Thread& thread, const StoppedThread& stopped, const StoppedCall& call,
                             const BetweenReads& serve_others) {
  BrokenCall broken = repair_broken_call(process_, stopped, call, serve_others);
  if (broken.outcome == BrokenCall::Outcome::finished) thread.fragile_until = Clock::now() + caution_lasts;
  // A thread may have got a filter since it was last looked at.
  if (will_call_restart(call, resumes_through_restart_call({call.number, call.arguments})) &&
      !stopped.is_job_stopped()) {
    const Filters filters = examine_filters(thread, stopped);
    // Where the call cannot be repeated, the other way is an EINTR, which needs more than a doubt.
    if (filters != Filters::harmless && (can_repeat_calls() || filters != Filters::presumed_harmless)) {
      avoid_restart_call(stopped.id());
      broken.outcome = can_repeat_calls() ? BrokenCall::Outcome::restarted : BrokenCall::Outcome::shortened;
    }
  } else if (are_filters_readable_ && thread.filters != thread.filters_read) {
    examine_filters(thread, stopped);
  }
  has_shortened_call_ |= broken.outcome == BrokenCall::Outcome::shortened;
  ++stops_;
  next_turn_ = {};
  return broken;
}

}  // namespace sampler::attach
