#include "attach/linux/sampling/sampled_thread.h"

#include <sched.h>

#include <algorithm>

#include "attach/linux/syscalls/system_calls.h"

namespace sampler::attach {

using namespace std::chrono_literals;

SampledThread::SampledThread(SamplingContext& context, ProcessContext& process, ThreadId id, bool is_new)
    : context_(context),
      process_(process),
      id_(id),
      files_(*process.process, id),
      ledger_(context, process.batcher, {process.process->id(), id, process.name, {}, process.title}, is_new),
      copies_(context, process.copies, process.batcher.map(), id, files_, ledger_.feedback()),
      events_(context, ledger_, copies_, process.batcher.map(), id, is_new),
      next_stop_allowed_(context.tick.time) {
  ++context_.threads;
  if (!is_new) start_counting();
  if (is_new) last_active_ = context.tick.time;
  take_runtimes_name();
}

SampledThread::~SampledThread() {
  --context_.threads;
  if (context_.shared_events != nullptr) context_.shared_events->forget(id_);
  if (!context_.stops.cancel(id_, *this)) return;
  // It may live on, still seized, under the id of the main thread.
  interrupt(process_.process->id());
}

bool SampledThread::starts_asleep() {
  const auto stat = files_.stat();
  if (context_.options.mode != Mode::cpu || !stat || stat->state != ThreadState::sleeping) return false;
  note_name(stat->name);
  ledger_.kernel_time().note(*stat, context_.tick.time);
  state_ = State::blocked;
  off_core_ = latest_.times;
  return true;
}

void SampledThread::note_charged(Duration charged) {
  latest_.times.ran = charged;
  process_.cpu_seen += charged;
}

bool SampledThread::cover() {
  if (const auto stat = name().empty() && context_.options.wants_thread ? files_.stat() : std::nullopt)
    note_name(stat->name);
  return !is_gone() && events_.cover();
}

void SampledThread::charge_records() {
  if (!is_gone() && events_.has_records() && read_times()) events_.drain();
}

void SampledThread::note_queued(Duration more) {
  ledger_.was_queued(more);
  if (ledger_.is_wanted()) context_.stats.queued += more;
}

void SampledThread::note_times(const SchedStat& times) {
  const Time now = Clock::now();
  note_queued(queue_.note_counters(latest_.times, times, now));
  // A thread that calls `exec` takes over the main thread's id, and the counters then jump.
  const Duration more =
      std::clamp(times.ran - latest_.times.ran, Duration(), now - latest_.time + longest_kernel_tick);
  ledger_.used_cpu(more);
  process_.cpu_seen += more;
  if (ledger_.is_wanted()) context_.stats.cpu_used = context_.stats.cpu_used.value_or(Duration()) + more;
  if (times != latest_.times) last_active_ = now;
  latest_ = {times, now};
}

bool SampledThread::read_times() {
  const auto times = files_.schedstat();
  if (times) note_times(*times);
  return times.has_value();
}

void SampledThread::note_name(std::string_view name) {
  if (id_ == process_.process->id() && name != process_.name) {
    process_.name = name;
    process_.title.clear();
    process_.next_identification = {};
  }
  const ThreadLabel& label = ledger_.label();
  if (name == label.thread_name && process_.name == label.process_name && process_.title == label.process_title)
    return;
  ledger_.relabel({label.process_id, id_, process_.name, std::string(name), process_.title});
}

bool SampledThread::take_runtimes_name() {
  const LinuxProcess& process = *process_.process;
  if (!context_.options.wants_thread || process.feedback().names_version() == 0 || is_gone()) return false;
  const bool was_wanted = ledger_.is_wanted();
  ledger_.note_runtimes_name(process.feedback().thread_name(files_.inner_id(process)));
  if (was_wanted || !ledger_.is_wanted() || is_stopping()) return false;
  off_core_.reset();
  wait_.reset();
  return true;
}

SampledThread::LookResult SampledThread::look() {
  if (state_ == State::gone) return LookResult::gone;
  if (is_stopping()) return look_at_awaited();
  if (!read_times()) return LookResult::gone;
  // The shared events would wake us too late for a stop.
  if (context_.shared_events != nullptr && may_be_stopped() && !events_.is_open() && ledger_.is_wanted() &&
      last_stop_.time != Time())
    context_.needs_every_tick();
  if (off_core_ != latest_.times || events_.has_records()) return look_at_changed();
  if (has_died_unseen()) return LookResult::gone;

  // It has not had a core since. If it was woken meanwhile, it is still in its call: a stop could break that.
  if (state_ == State::blocked) return LookResult::idle;
  note_queued(queue_.note_runnable(latest_.time));
  if (!wait_) ledger_.seen_running();
  return LookResult::active;
}

// A main thread stays listed until its parent collects it. If it was killed as it was being copied, its counters
// were read after its death, and will never change again.
bool SampledThread::has_died_unseen() {
  const Time now = context_.tick.time;
  if (id_ != process_.process->id() || now < std::max(last_active_, last_sign_of_life_) + 250ms) return false;
  last_sign_of_life_ = now;
  const auto stat = files_.stat();
  return !stat || stat->state == ThreadState::exited;
}

SampledThread::LookResult SampledThread::look_at_changed() {
  if (off_core_ == latest_.times) {
    events_.drain();
    return state_ == State::blocked ? LookResult::idle : LookResult::active;
  }
  const auto stat = files_.stat();
  if (!stat || stat->state == ThreadState::exited) return LookResult::gone;
  note_name(stat->name);
  ledger_.kernel_time().note(*stat, context_.tick.time);
  if (stat->is_32_bit) return look_at_32_bit(stat->state);
  const bool is_blocked = stat->state != ThreadState::running;
  state_ = is_blocked ? State::blocked : State::running;
  off_core_ = is_blocked ? std::optional(latest_.times) : std::nullopt;
  is_blocked ? queue_.note_blocked() : note_queued(queue_.note_runnable(latest_.time));
  // Without the kernel's copies, only a stop can tell whether it runs the code of a runtime that was just found.
  if (has_new_readers() && !process_.copies.has_interpreter()) {
    ledger_.feedback().note_need_of_stop(context_.tick.time);
    if (!is_blocked && may_be_stopped() && !context_.has_wide_events()) events_.drop_records();
  }
  events_.drain();
  if (is_blocked) note_kind_of_wait();
  if (!is_blocked) StopGuard::note_running(caution_, context_.tick.time);
  if (!is_blocked || (last_active_ >= context_.tick.time && ledger_.owed() >= context_.options.period)) {
    choose_method(*stat);
  } else if (context_.tick.time < context_.rings.scarce_until) {
    events_.rest();
  }
  if (!is_blocked) {
    look_at_running(*stat);
  } else if (context_.options.mode == Mode::wall && ledger_.is_wanted()) {
    look_at_blocked(stat->state);
  }
  if (context_.tick.after_gap) ledger_.write_off(RawSample::Kind::unsampled);
  return state_ == State::blocked ? LookResult::idle : LookResult::active;
}

bool SampledThread::has_new_readers() {
  const unsigned version = process_.process->feedback().readers_version();
  return std::exchange(readers_version_, version) != version;
}

SampledThread::CopyTerms SampledThread::copy_terms() const {
  return {ledger_.feedback().growths(), std::ranges::count(process_.process->feedback().readers(), nullptr)};
}

void SampledThread::note_kind_of_wait() {
  const Time now = context_.tick.time;
  const bool is_needed =
      context_.method != CaptureMethod::events && (!events_.is_preferred() || !can_repeat_calls());
  const auto call = is_needed && now >= next_sighting_ ? files_.blocked_call() : std::nullopt;
  if (!call) return;
  // Each look counts until its first stop; after that, a few are enough.
  if (last_stop_.time != Time()) next_sighting_ = now + 5ms;
  process_.guard.note_wait(caution_, *call);
  if (can_repeat_calls() || context_.method != CaptureMethod::either || !context_.events.allows_any()) return;
  const CallTraits& traits = call_traits(call->number);
  fragile_ |= traits.has(CallTraits::waits) && !traits.has(CallTraits::resumes) && !context_.options.force_stops;
}

void SampledThread::choose_method(const TaskStat& stat) {
  if (events_.is_preferred() && !hazard_) {
    events_.reconsider(may_be_stopped());
    if (events_.is_open()) return;
  }
  if (context_.method != CaptureMethod::events && ledger_.is_wanted())
    hazard_ = fragile_ ? StopHazard::fragile_call : process_.guard.hazard(caution_, stat, context_.tick.time);
  if (hazard_) report(*hazard_);
  events_.reconsider(may_be_stopped());
  if (hazard_) (events_.is_open() ? context_.stats.events_stood_in : context_.stats.nothing_stood_in) = true;
}

void SampledThread::report(StopHazard hazard) {
  if (reported_hazards_.insert(hazard).second) ++context_.stats.unstopped_threads[hazard];
}

SampledThread::LookResult SampledThread::look_at_awaited() {
  // No event ever comes from a main thread that exits before the others.
  if (context_.tick.time - request_.time > 10ms) {
    const auto stat = files_.stat();
    if (!stat || stat->state == ThreadState::exited) return LookResult::gone;
    if (stat->state != ThreadState::running) queue_.note_blocked();
    if (stat->state == ThreadState::running && read_times()) note_queued(queue_.note_runnable(latest_.time));
    // Nor from one whose id went to a thread that called `exec`.
    if (!stat->is_dying && !interrupt(id_)) {
      context_.stops.cancel(id_, *this);
      end_request();
    }
  }
  if (state_ == State::stopping && context_.options.mode == Mode::wall && context_.tick.time - request_.time > 2ms)
    follow_awaited_call();
  if (!wait_) ledger_.seen_running();
  return LookResult::active;
}

// A call such as fsync goes on to its end before the thread stops, and may wait for the disk many times meanwhile.
void SampledThread::follow_awaited_call() {
  if (wait_ && files_.schedstat() == off_core_) return;
  wait_.reset();
  const auto stat = files_.stat();
  if (!stat || stat->state != ThreadState::disk_wait) return;
  auto capture = capture_blocked(source(), stat->state, context_.copier);
  if (!capture) return;
  // It has not left this call since it was asked to stop, so that is where it has run too.
  if (ledger_.owed() > Duration()) {
    Snapshot running = capture->snapshot;
    running.in_kernel = true;
    ledger_.running_stack(std::move(running));
  }
  off_core_ = capture->times;
  wait_ = {capture->call, stat->state, std::nullopt};
  ledger_.blocked_stack(std::move(capture->snapshot), std::move(capture->wait_info));
}

// Its calls have other numbers, so a wait would get a false name and a stop could not be repaired.
SampledThread::LookResult SampledThread::look_at_32_bit(ThreadState state) {
  events_.close();
  wait_.reset();
  off_core_.reset();
  if (ledger_.is_wanted()) {
    report(StopHazard::program_is_32_bit);
    context_.stats.nothing_stood_in = true;
  }
  ledger_.seen_running();
  ledger_.write_off(RawSample::Kind::not_stopped);
  return state == ThreadState::running ? LookResult::active : LookResult::idle;
}

void SampledThread::look_at_running(const TaskStat& stat) {
  wait_.reset();
  ledger_.seen_running();
  if (events_.is_open()) {
    if (auto snapshot = events_.take_newest())
      ledger_.running_stack(std::move(*snapshot), RawSample::Source::event);
  } else if (!may_be_stopped()) {
    ledger_.write_off(hazard_ ? RawSample::Kind::not_stopped : RawSample::Kind::unsampled);
  } else if (ledger_.is_wanted() && !stat.is_dying) {
    // At a slow rate, watching would see nothing and cost a whole period.
    const bool is_watched =
        context_.options.period <= 5ms && process_.guard.is_watching(caution_, stat, context_.tick.time);
    if (is_watched) context_.needs_every_tick();
    if (!is_watched) request(had_core_at_last_stop_ && stat.core != ::sched_getcpu());
  }
}

void SampledThread::look_at_blocked(ThreadState state) {
  copy_terms_ = copy_terms();
  auto capture = capture_blocked(source(), state, context_.copier);
  if (!capture) {
    state_ = State::running;
    off_core_.reset();
    wait_.reset();
    ledger_.seen_running();
    return;
  }
  note_times(capture->times);
  off_core_ = capture->times;
  // After our own stop it takes one timeslice to go back into the same wait.
  const auto place = [](const std::optional<BlockedCall>& call) {
    return call ? std::pair(call->sp, call->pc) : std::pair<std::uint64_t, std::uint64_t>();
  };
  if (wait_ && wait_->stopped_at_timeslice == capture->times.timeslices - 1 &&
      place(wait_->call) == place(capture->call))
    return;
  wait_ = {capture->call, state, std::nullopt};
  context_.stats.calls_were_hidden |= !capture->call;
  ledger_.blocked_stack(std::move(capture->snapshot), std::move(capture->wait_info));
  stop_for_registers();
}

void SampledThread::stop_for_registers() {
  if (!wait_ || state_ != State::blocked || context_.method == CaptureMethod::events || wait_->stopped_at_timeslice)
    return;
  if (wait_->call && !ledger_.feedback().wants_registers(wait_->call->sp)) return;
  const auto stat = files_.stat();
  if (!stat || stat->is_dying) return;
  if (const auto hazard = process_.guard.hazard(caution_, *stat, context_.tick.time)) return report(*hazard);
  if (!process_.guard.allows_stop_in(caution_, wait_->state, wait_->call)) {
    // Hidden calls have a warning of their own.
    if (wait_->call) report(StopHazard::fragile_wait);
  } else if (read_times() && off_core_ == latest_.times) {
    request(false);
  }
}

// The time that has not been charged yet goes to the better copy.
void SampledThread::copy_wait_again() {
  copy_terms_ = copy_terms();
  auto capture = capture_blocked(source(), wait_->state, context_.copier);
  if (!capture || capture->times != off_core_) return;
  wait_->stopped_at_timeslice.reset();
  ledger_.revise_blocked_stack(std::move(capture->snapshot));
}

void SampledThread::update_wait(bool charge) {
  if (wait_ && state_ == State::blocked && (has_new_readers() || copy_terms_ != copy_terms())) copy_wait_again();
  stop_for_registers();
  if (charge && !is_stopping()) ledger_.charge_wait_until(context_.tick.previous, context_.tick.number - 1);
}

void SampledThread::rest() {
  files_.close();
  events_.rest();
}

void SampledThread::request(bool is_prompt) {
  context_.needs_every_tick();
  if (context_.tick.time < next_stop_allowed_) {
    ++context_.stats.spared_stops;
    ledger_.note_spared_stop();
    return;
  }
  if (!context_.quota.allows_stop(context_.tick.time) || !process_.guard.takes_turn(Clock::now()))
    return ledger_.note_spared_stop();
  request_ = {latest_.times, Clock::now()};
  request_tick_ = context_.tick.time;
  if (context_.stops.request(id_, process_.process->id(), *this, is_prompt)) {
    state_ = state_ == State::blocked ? State::stopping_in_wait : State::stopping;
    return;
  }
  if (const auto stat = files_.stat(); stat && stat->state != ThreadState::exited) ++context_.stats.refused_stops;
  if (ledger_.owed() > 10 * context_.options.period) ledger_.write_off(RawSample::Kind::unsampled);
}

void SampledThread::end_request() {
  if (is_stopping()) state_ = state_ == State::stopping_in_wait ? State::blocked : State::running;
}

std::optional<StoppedCapture> SampledThread::capture(const ThreadEvent& stop) {
  return capture_stopped(stop, source(), context_.copier);
}

void SampledThread::account_for(PendingStops::Outcome outcome) {
  const StopHistory history = {last_stop_, request_, request_tick_, outcome.none_stopped_at, outcome.seen};
  std::optional<StoppedCapture>& capture = outcome.capture;
  // A call that the stop has waited for is over, and is not made again.
  const std::optional<Wait> ended_wait = state_ == State::stopping ? std::exchange(wait_, {}) : std::nullopt;
  end_request();
  if (!capture) return;

  note_times(capture->times);
  off_core_ = capture->times;
  if (state_ != State::gone) state_ = State::running;
  last_stop_ = {capture->times, capture->released};
  had_core_at_last_stop_ = capture->times.timeslices == history.request.times.timeslices;
  note_harm(*capture, time_held(history, *capture));
  if (!process_.copies.has_interpreter() &&
      std::ranges::any_of(capture->snapshot.notes, &CaptureNotes::needs_stops))
    ledger_.feedback().note_need_of_stop(capture->released);

  if (wait_) wait_->stopped_at_timeslice = capture->times.timeslices;
  if (const std::optional<Wait>& wait = wait_ ? wait_ : ended_wait) {
    if (is_same_wait(wait->call, *capture)) ledger_.revise_blocked_stack(std::move(capture->snapshot));
  } else if (context_.options.mode == Mode::wall || was_on_cpu(history, *capture)) {
    capture->snapshot.in_kernel = capture->call >= 0 || capture->may_be_in_fault;
    if (capture->call >= 0 && capture->times.timeslices != history.request.times.timeslices) {
      ledger_.preempted_stack(std::move(capture->snapshot));
    } else {
      ledger_.running_stack(std::move(capture->snapshot));
    }
  }
}

void SampledThread::note_harm(const StoppedCapture& capture, Duration held) {
  SamplingStats& stats = context_.stats;
  stats.stops.add(held);
  if (!wait_) ledger_.was_held(held);
  using Outcome = BrokenCall::Outcome;
  const Outcome outcome = capture.broken.outcome;
  if (outcome == Outcome::restarted || outcome == Outcome::finished) ++stats.restarted_calls;
  if (outcome == Outcome::shortened) {
    hazard_ = StopHazard::shortened_call;
    ++stats.shortened_calls;
    if (stats.shortened_threads.size() < most_named_threads) stats.shortened_threads.push_back(ledger_.label());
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
  if (std::exchange(state_, State::gone) == State::gone) return;
  // Its counters have gone with it, but the shared events know as much.
  if (!read_times() && context_.shared_events != nullptr) {
    const Duration by_records = latest_.times.ran + events_.records_time() - std::max(ledger_.owed(), Duration());
    const auto life = context_.shared_events->life_of(id_);
    const Duration ran = life ? life->on_core : by_records;
    note_times({std::max(ran, latest_.times.ran), latest_.times.queued, latest_.times.timeslices});
  }
  if (hazard_ && !events_.is_open()) ledger_.write_off(RawSample::Kind::not_stopped);
  events_.finish();
  // Events are ahead of the scheduler's counters, and what they have charged must not be found missing later.
  process_.cpu_seen += std::max(-ledger_.owed(), Duration());
  ledger_.close(time);
}

}  // namespace sampler::attach
