#include "attach/linux/sampling/thread_ledger.h"

#include <algorithm>

namespace sampler::attach {

ThreadLedger::ThreadLedger(const SamplingContext& context, Batcher& batcher, ThreadLabel label)
    : context_(context),
      batcher_(batcher),
      charged_until_(context.tick.previous),
      charged_tick_(std::max<std::uint64_t>(context.tick.number, 1) - 1) {
  relabel(std::move(label));
}

void ThreadLedger::relabel(ThreadLabel label) {
  const bool wanted = !context_.options.wants_thread || context_.options.wants_thread(label);
  if (wanted != wanted_ && label_) close(context_.tick.previous);
  wanted_ = wanted;
  label_ = std::make_shared<const ThreadLabel>(std::move(label));
}

void ThreadLedger::emit(RawSample::Kind kind, Duration weight, std::uint64_t count, Snapshot snapshot,
                        RawSample::Source source) {
  const Time since = std::exchange(last_emitted_, snapshot.time);
  if (!wanted_) return;
  const bool has_stack = kind == RawSample::Kind::new_stack || kind == RawSample::Kind::same_stack;
  batcher_.add({kind, label_, feedback_, weight, count, kind == RawSample::Kind::new_stack ? wait_info_ : nullptr,
                std::move(snapshot), source, has_stack ? std::nullopt : std::optional(since)});
}

void ThreadLedger::used_cpu(Duration more) {
  if (context_.options.mode == Mode::cpu) owed_ += more;
}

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
  typical_weight_ = std::max(owed_, context_.options.period);
  const Duration weight = std::max(owed_, Duration());
  owed_ -= weight;
  emit(RawSample::Kind::new_stack, weight, 1, std::move(snapshot), source);
}

// The event's clock also runs while a hypervisor has the core, and the scheduler's moves in steps of milliseconds.
// So each weight is the period, slowly corrected until the sum is the CPU time used.
void ThreadLedger::event_stacks(std::vector<Snapshot> snapshots, Duration period, RawSample::Source source) {
  using namespace std::chrono_literals;
  const Duration horizon = std::max<Duration>(40ms, 8 * period);
  const Duration expected = period * std::ssize(snapshots);
  // No stack stands for lost records, nor for time in the kernel where that is not sampled.
  if (owed_ - expected > horizon)
    emit(RawSample::Kind::unsampled, std::exchange(owed_, expected) - expected, 0, {context_.tick.time});
  const double most = context_.events.sees_kernel() ? 1 : 0;
  const double correction = std::clamp(std::chrono::duration<double>(owed_ - expected) / horizon, -0.9, most);
  const auto weight = std::chrono::duration_cast<Duration>(period * (1 + correction));
  for (Snapshot& snapshot : snapshots) {
    owed_ -= weight;
    typical_weight_ = std::max<Duration>(period, 2ms);
    emit(RawSample::Kind::new_stack, weight, 1, std::move(snapshot), source);
  }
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

// As for any sample, the time since the previous tick goes to what this tick sees.
void ThreadLedger::end_wait() {
  charge_wait_until(context_.tick.previous, context_.tick.number - 1);
  wait_info_.reset();
}

void ThreadLedger::charge_wait_until(Time time, std::uint64_t tick_number) {
  if (!wait_info_ || time < charged_until_ || tick_number < charged_tick_) return;
  emit(RawSample::Kind::same_stack, time - charged_until_, tick_number - charged_tick_, {time});
  charged_until_ = time;
  charged_tick_ = tick_number;
}

void ThreadLedger::write_off(RawSample::Kind kind) {
  if (owed_ > Duration()) emit(kind, std::exchange(owed_, {}), 0, {context_.tick.time});
}

void ThreadLedger::close(Time time) {
  charge_wait_until(time, context_.tick.number);
  if (context_.options.mode == Mode::wall && time > charged_until_)
    owed_ += time - std::exchange(charged_until_, time);
  wait_info_.reset();
  // What is left of one gap between samples is as likely to belong to the last stack as to a next one.
  write_off(owed_ <= 3 * typical_weight_ ? RawSample::Kind::same_stack : RawSample::Kind::unsampled);
  typical_weight_ = {};
}

}  // namespace sampler::attach
