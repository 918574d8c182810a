#include "attach/linux/sampled_thread.h"

#include <algorithm>

#include "attach/linux/system_calls.h"

namespace sampler::attach {

using namespace std::chrono_literals;

SampledThread::SampledThread(SamplingContext& context, ProcessContext& process, ThreadId id, bool is_new)
    : context_(context),
      process_(process),
      id_(id),
      files_(*process.process, id),
      ledger_(context, process.batcher, {process.process->id(), id, process.name, {}}),
      events_(context, ledger_, process.batcher.map(), id, is_new),
      next_stop_allowed_(context.tick.time) {
  ++context_.threads;
  if (!is_new) start_counting();
  if (is_new) last_active_ = context.tick.time;
}

SampledThread::~SampledThread() {
  --context_.threads;
  if (!request_) return;
  context_.awaited.erase(id_);
  // It may live on, still seized, under the id of the main thread.
  interrupt(process_.process->id());
}

bool SampledThread::starts_asleep() {
  const auto stat = files_.stat();
  if (context_.options.mode != Mode::cpu || !stat || stat->state != ThreadState::sleeping) return false;
  note_name(stat->name);
  blocked_ = true;
  off_core_ = latest_.times;
  return true;
}

void SampledThread::note_times(const SchedStat& times) {
  // A thread that calls `exec` takes over the main thread's id, and the counters then jump.
  constexpr Duration longest_kernel_tick = 10ms;
  const Time now = Clock::now();
  const Duration more =
      std::clamp(times.ran - latest_.times.ran, Duration(), now - latest_.time + longest_kernel_tick);
  ledger_.used_cpu(more);
  process_.cpu_seen += more;
  if (times != latest_.times) last_active_ = now;
  latest_ = {times, now};
}

bool SampledThread::read_times() {
  const auto times = files_.schedstat();
  if (times) note_times(*times);
  return times.has_value();
}

void SampledThread::note_name(std::string_view name) {
  if (id_ == process_.process->id() && name != process_.name) process_.name = name;
  const ThreadLabel& label = ledger_.label();
  if (name == label.thread_name && process_.name == label.process_name) return;
  ledger_.relabel({label.process_id, id_, process_.name, std::string(name)});
}

SampledThread::Activity SampledThread::look() {
  if (gone_) return Activity::gone;
  if (request_) return look_at_awaited();
  if (!read_times()) return Activity::gone;

  // It has not had a core since. If it was woken meanwhile, it is still in its call: a stop could break that.
  if (off_core_ == latest_.times) {
    if (blocked_) return Activity::idle;
    if (!wait_) ledger_.seen_running();
    return Activity::active;
  }

  const auto stat = files_.stat();
  if (!stat || stat->state == ThreadState::exited) return Activity::gone;
  note_name(stat->name);
  blocked_ = stat->state != ThreadState::running;
  off_core_ = blocked_ ? std::optional(latest_.times) : std::nullopt;
  if (blocked_) note_kind_of_wait();
  // Only a stop can tell whether this thread runs the code of a runtime that was just found.
  if (has_new_readers()) ledger_.hints().note_need_of_stop(context_.tick.time);
  events_.drain();
  if (!blocked_ || (last_active_ >= context_.tick.time && ledger_.owed() >= context_.options.period)) {
    events_.reconsider(may_be_stopped());
  }
  if (!blocked_) {
    look_at_running();
  } else if (context_.options.mode == Mode::wall && ledger_.is_wanted()) {
    look_at_blocked(stat->state);
  }
  if (context_.tick.after_gap) ledger_.write_off(Sample::Kind::unsampled);
  return blocked_ && !request_ ? Activity::idle : Activity::active;
}

bool SampledThread::has_new_readers() {
  const unsigned edition = process_.process->held_readers().edition();
  return std::exchange(readers_edition_, edition) != edition;
}

void SampledThread::note_kind_of_wait() {
  if (can_repeat_calls() || !may_be_stopped() || context_.means != Means::either || !context_.events.allows_any())
    return;
  const CallTraits& traits = call_traits(files_.blocked_call().value_or(BlockedCall{-1}).number);
  fragile_ = traits.has(CallTraits::waits) && !traits.has(CallTraits::resumes);
}

SampledThread::Activity SampledThread::look_at_awaited() {
  // No event ever comes from a main thread that exits before the others.
  if (context_.tick.time - request_->time > 10ms) {
    const auto stat = files_.stat();
    if (!stat || stat->state == ThreadState::exited) return Activity::gone;
    // Nor from one whose id went to a thread that called `exec`.
    if (!interrupt(id_)) {
      context_.awaited.erase(id_);
      request_.reset();
    }
  }
  if (!wait_) ledger_.seen_running();
  return Activity::active;
}

void SampledThread::look_at_running() {
  wait_.reset();
  ledger_.seen_running();
  if (events_.is_open()) {
    if (auto snapshot = events_.take_newest()) ledger_.running_stack(std::move(*snapshot), Sample::Source::event);
  } else if (!may_be_stopped()) {
    ledger_.write_off(harmed_ ? Sample::Kind::not_stopped : Sample::Kind::unsampled);
  } else if (ledger_.is_wanted()) {
    request();
  }
}

void SampledThread::look_at_blocked(ThreadState state) {
  auto capture = capture_blocked(source(), state, context_.copier);
  if (!capture) {
    blocked_ = false;
    off_core_.reset();
    wait_.reset();
    ledger_.seen_running();
    return;
  }
  note_times(capture->times);
  off_core_ = capture->times;
  // After our own stop it takes one timeslice to go back into the same wait.
  const bool resumed = wait_ && wait_->stopped_at_timeslice == capture->times.timeslices - 1 &&
                       wait_->call.sp == capture->call.sp && wait_->call.pc == capture->call.pc;
  if (resumed) return;
  wait_ = {capture->call, state, std::nullopt};
  ledger_.blocked_stack(std::move(capture->snapshot), std::move(capture->blockage));
  stop_for_registers();
}

void SampledThread::stop_for_registers() {
  if (!wait_ || !blocked_ || request_ || !may_be_stopped() || wait_->stopped_at_timeslice) return;
  if (!ledger_.hints().wants_registers(wait_->call.sp)) return;
  if (survives_stop(wait_->state, wait_->call) && read_times() && off_core_ == latest_.times) request();
}

void SampledThread::tend_wait(bool charge) {
  if (wait_ && blocked_ && !request_ && has_new_readers()) look_at_blocked(std::exchange(wait_, {})->state);
  stop_for_registers();
  if (charge && !request_) ledger_.charge_wait_until(context_.tick.previous, context_.tick.number - 1);
}

void SampledThread::rest() {
  files_.close();
  events_.close();
}

void SampledThread::request() {
  context_.needs_every_tick();
  if (context_.tick.time < next_stop_allowed_) {
    ++context_.stats.spared_stops;
    ledger_.note_spared_stop();
    return;
  }
  context_.awaited[id_] = this;
  request_ = {latest_.times, Clock::now()};
  request_tick_ = context_.tick.time;
  if (request_stop(id_, process_.process->id())) return;

  context_.awaited.erase(id_);
  request_.reset();
  if (const auto stat = files_.stat(); stat && stat->state != ThreadState::exited) ++context_.stats.refused_stops;
  if (ledger_.owed() > 10 * context_.options.period) ledger_.write_off(Sample::Kind::unsampled);
}

void SampledThread::on_event(const ThreadEvent& event) {
  const StopHistory history = {last_stop_, request_.value_or(TimesAt()), request_tick_, context_.none_stopped_at,
                               Clock::now()};
  request_.reset();
  if (event.kind == ThreadEvent::Kind::exited) return;
  auto capture = capture_stopped(event, source(), context_.copier);
  if (!capture) return;

  note_times(capture->times);
  off_core_ = capture->times;
  blocked_ = false;
  last_stop_ = {capture->times, capture->released};
  note_harm(*capture, time_held(history, *capture));
  if (!capture->snapshot.notes.empty()) ledger_.hints().note_need_of_stop(capture->released);

  if (wait_) {
    wait_->stopped_at_timeslice = capture->times.timeslices;
    const Registers& registers = capture->snapshot.registers;
    const bool same_place = registers.sp() == wait_->call.sp && registers.pc() == wait_->call.pc;
    if (same_place) ledger_.revise_blocked_stack(std::move(capture->snapshot));
  } else if (context_.options.mode == Mode::wall || was_on_cpu(history, *capture)) {
    ledger_.running_stack(std::move(capture->snapshot));
  }
}

void SampledThread::note_harm(const StoppedCapture& capture, Duration held) {
  SamplingStats& stats = context_.stats;
  stats.stops.add(held);
  if (capture.broken.outcome == BrokenCall::Outcome::restarted) ++stats.restarted_calls;
  if (was_cut_short(*process_.process, capture.broken)) {
    harmed_ = true;
    ++stats.shortened_calls;
    stats.shortened_threads.push_back(ledger_.label());
  }

  // Unused allowance is kept for a moment, so that two ticks close together do not cost a sample.
  constexpr Duration kept_allowance = 20ms;
  const auto earned_back = [&](Duration cost) {
    return std::chrono::duration_cast<Duration>(cost / context_.options.max_overhead);
  };
  next_stop_allowed_ = std::max(next_stop_allowed_, capture.released - kept_allowance) + earned_back(held);
  // A call that starts again must get to its end before the next stop.
  if (capture.broken.wasted > Duration()) {
    next_stop_allowed_ = std::max(next_stop_allowed_, capture.released) + earned_back(capture.broken.wasted);
  }
}

void SampledThread::close(Time time) {
  if (std::exchange(gone_, true)) return;
  read_times();
  if (harmed_ && !events_.is_open()) ledger_.write_off(Sample::Kind::not_stopped);
  events_.close();
  ledger_.close(time);
}

}  // namespace sampler::attach
