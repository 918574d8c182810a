#include "attach/linux/sampling/thread_ledger.h"

#include <algorithm>

namespace sampler::attach {

constexpr Duration longest_usual_gap = std::chrono::milliseconds(200);  // between stops that give a stack

ThreadLedger::ThreadLedger(const SamplingContext& context, Batcher& batcher, ThreadLabel label, bool is_new)
    : context_(context),
      batcher_(batcher),
      kernel_time_(is_new),
      charged_until_(context.tick.previous),
      charged_tick_(std::max<std::uint64_t>(context.tick.number, 1) - 1) {
  relabel(std::move(label));
}

void ThreadLedger::relabel(ThreadLabel label) {
  const bool wanted = passes(context_.options.wants_thread, label, runtimes_name_);
  if (wanted != wanted_ && label_) close(context_.tick.previous);
  wanted_ = wanted;
  label_ = std::make_shared<const ThreadLabel>(std::move(label));
}

void ThreadLedger::note_runtimes_name(std::string name) {
  if (name.empty() || name == runtimes_name_) return;
  runtimes_name_ = std::move(name);
  relabel(*label_);
}

void ThreadLedger::emit(RawSample::Kind kind, Duration weight, std::uint64_t count, Snapshot snapshot,
                        RawSample::Source source, Duration queued) {
  const Time since = std::exchange(last_emitted_, snapshot.time);
  if (!wanted_) return;
  const bool has_stack = kind == RawSample::Kind::new_stack || kind == RawSample::Kind::same_stack || count > 0;
  if (source != RawSample::Source::own_copy && snapshot.stack.empty()) kind = RawSample::Kind::kernel_only;
  if (snapshot.in_kernel && kind == RawSample::Kind::new_stack) mark_kernel(snapshot, context_.options);
  batcher_.add({kind, label_, feedback_, weight, count, kind == RawSample::Kind::new_stack ? wait_info_ : nullptr,
                std::move(snapshot), source, has_stack ? std::nullopt : std::optional(since), queued});
}

// The rest of the same gap follows, and starts at the same time.
void ThreadLedger::emit_kernel_part(RawSample::Kind kind, Duration weight) {
  const Time since = last_emitted_;
  emit(kind, weight, 0, {.time = context_.tick.time, .in_kernel = true});
  last_emitted_ = since;
}

void ThreadLedger::emit_without_stack(RawSample::Kind kind, Duration weight) {
  const Duration queued = queued_part_of(weight);
  const bool is_kernel = kind == RawSample::Kind::kernel_only;
  const Duration in_kernel = kernel_time_.take_part(weight - queued);
  const Duration apart = kind == RawSample::Kind::same_stack || is_kernel ? Duration() : in_kernel;
  if (apart > Duration()) emit_kernel_part(kind, apart);
  emit(kind, weight - apart, 0, {.time = context_.tick.time, .in_kernel = is_kernel}, {}, queued);
}

void ThreadLedger::was_queued(Duration more) {
  if (context_.options.mode == Mode::wall) queued_ += more;
}

Duration ThreadLedger::take_queued(Duration most) {
  const Duration taken = std::max(std::min(queued_, most), Duration());
  queued_ -= taken;
  return taken;
}

// A starved thread that often sleeps is found runnable at more ticks than its counters explain. It cannot have run
// for longer than they say.
Duration ThreadLedger::queued_part_of(Duration runnable) {
  if (context_.options.mode != Mode::wall) return {};
  const Duration queued = std::max(take_queued(runnable), runnable - ran_);
  ran_ -= runnable - queued;
  return queued;
}

void ThreadLedger::used_cpu(Duration more) { (context_.options.mode == Mode::cpu ? owed_ : ran_) += more; }

void ThreadLedger::used_cpu(Duration more, Time since) {
  used_cpu(more);
  last_emitted_ = since;
}

void ThreadLedger::seen_running() {
  if (context_.options.mode != Mode::wall) return;
  end_wait();
  owed_ += context_.tick.time - charged_until_;
  charged_until_ = context_.tick.time;
  charged_tick_ = context_.tick.number;
}

void ThreadLedger::running_stack(Snapshot snapshot, RawSample::Source source) {
  if (context_.options.mode == Mode::cpu && typical_weight_ > Duration())
    longest_gap_ = std::max(longest_gap_, std::min(owed_, longest_usual_gap));
  typical_weight_ = std::max(owed_, context_.options.period);
  const Duration weight = std::max(owed_, Duration());
  owed_ -= weight;
  const Duration queued = queued_part_of(weight);
  if (source == RawSample::Source::own_copy) {
    snapshot.in_kernel = kernel_time_.takes(weight - queued, snapshot.in_kernel);
  } else {
    kernel_time_.settle();
  }
  emit(RawSample::Kind::new_stack, weight, 1, std::move(snapshot), source, queued);
}

// On a crowded machine a thread loses its core in the call that wakes its peer, and most stops find it there. So
// such a stop gets no more than the thread's time in the kernel, and the rest is owed to its next stack.
void ThreadLedger::preempted_stack(Snapshot snapshot) {
  const bool may_wait = context_.options.mode == Mode::cpu && owed_ < longest_usual_gap + context_.options.period;
  const Duration rest = may_wait ? std::max(owed_ - kernel_time_.room(), Duration()) : Duration();
  if (2 * rest > owed_ && owed_ - rest < context_.options.period / 2) return note_spared_stop();
  owed_ -= rest;
  running_stack(std::move(snapshot));
  owed_ += rest;
}

// The event's clock also runs while a hypervisor has the core, and the scheduler's moves in steps of milliseconds.
// So each weight is the period, slowly corrected until the sum is the CPU time used.
bool ThreadLedger::event_stacks(std::vector<Snapshot> snapshots, Duration period, RawSample::Source source,
                                RawSample::Kind gap) {
  using namespace std::chrono_literals;
  const Duration horizon = std::max<Duration>(40ms, 8 * period);
  const Duration expected = period * std::ssize(snapshots);
  // Wide events take no notice of whose turn it is. What one thread lacks, another has got.
  if (context_.has_wide_events()) owed_ = expected;
  const bool has_gap = owed_ - expected > horizon;
  if (has_gap) emit_without_stack(gap, std::exchange(owed_, expected) - expected);
  if (context_.events.sees_kernel() && !snapshots.empty()) kernel_time_.settle();
  const double most = context_.events.sees_kernel() ? 1 : 0;
  const double correction = std::clamp(std::chrono::duration<double>(owed_ - expected) / horizon, -0.9, most);
  const auto weight = std::chrono::duration_cast<Duration>(period * (1 + correction));
  for (Snapshot& snapshot : snapshots) {
    owed_ -= weight;
    typical_weight_ = std::max<Duration>(period, 2ms);
    emit(RawSample::Kind::new_stack, weight, 1, std::move(snapshot), source);
  }
  return has_gap;
}

void ThreadLedger::lost_events(Duration covered) {
  if (context_.has_wide_events() && context_.options.mode == Mode::cpu)
    emit_without_stack(RawSample::Kind::unsampled, covered);
}

void ThreadLedger::note_spared_stop() {
  if (typical_weight_ > Duration()) typical_weight_ = std::max(typical_weight_, owed_);
}

void ThreadLedger::blocked_stack(Snapshot snapshot, WaitInfo wait_info) {
  end_wait();
  wait_info_ = std::make_shared<const WaitInfo>(std::move(wait_info));
  typical_weight_ = {};
  revise_blocked_stack(std::move(snapshot));
}

void ThreadLedger::revise_blocked_stack(Snapshot snapshot) {
  emit(RawSample::Kind::new_stack, {}, 0, std::move(snapshot));
}

// As for any sample, the time since the previous tick goes to what this tick sees. A thread that has been woken
// looks blocked until it gets a core, so the end of its wait may have been spent in the queue.
void ThreadLedger::end_wait() {
  if (!wait_info_) return;
  const Tick& tick = context_.tick;
  charge_wait(tick.previous, tick.number - 1, queued_ - owed_);
  queued_ = std::min(queued_, owed_ + (tick.time - charged_until_));
  wait_info_.reset();
}

void ThreadLedger::charge_wait_until(Time time, std::uint64_t tick_number) { charge_wait(time, tick_number, {}); }

void ThreadLedger::charge_wait(Time time, std::uint64_t tick_number, Duration queued) {
  if (!wait_info_ || time < charged_until_ || tick_number < charged_tick_) return;
  const Duration weight = time - charged_until_;
  emit(RawSample::Kind::same_stack, weight, tick_number - charged_tick_, {time}, {},
       take_queued(std::min(queued, weight)));
  charged_until_ = time;
  charged_tick_ = tick_number;
}

void ThreadLedger::write_off(RawSample::Kind kind) {
  if (owed_ > Duration()) emit_without_stack(kind, std::exchange(owed_, {}));
}

// On a crowded machine most stops find a thread in the queue, and the gaps between the others vary widely.
bool ThreadLedger::owes_one_gap() const {
  return typical_weight_ > Duration() && owed_ <= std::max(3 * typical_weight_, longest_gap_);
}

bool ThreadLedger::write_off_kernel_part() {
  const Duration part = owed_ <= Duration() || owes_one_gap() ? Duration() : kernel_time_.take_part(owed_);
  if (part <= Duration() || !wanted_) return false;
  owed_ -= part;
  typical_weight_ = {};
  emit_kernel_part(RawSample::Kind::kernel_only, part);
  return true;
}

void ThreadLedger::close(Time time) {
  charge_wait(time, context_.tick.number, queued_ - owed_);
  if (context_.options.mode == Mode::wall && time > charged_until_)
    owed_ += time - std::exchange(charged_until_, time);
  wait_info_.reset();
  // What is left of one gap between samples is as likely to belong to the last stack as to a next one.
  write_off(owes_one_gap() ? RawSample::Kind::same_stack : RawSample::Kind::unsampled);
  typical_weight_ = {};
}

}  // namespace sampler::attach
