#pragma once

#include <memory>

#include "attach/linux/sampling/batcher.h"
#include "attach/linux/sampling/kernel_time.h"
#include "attach/linux/sampling/sampling_context.h"
#include "attach/raw_sample.h"

namespace sampler::attach {

// Turns what is seen of one thread into weighted samples, so that each nanosecond is charged exactly once.
// Running time is owed until the next stack of the running thread. In wall mode a blocked thread's time goes to its
// last stack, in arrears, so a sleeper costs nothing for each tick.
class ThreadLedger {
 public:
  ThreadLedger(const SamplingContext& context, Batcher& batcher, ThreadLabel label, bool is_new);

  const ThreadLabel& label() const { return *label_; }
  Feedback::ForThread& feedback() const { return *feedback_; }
  bool is_wanted() const { return wanted_; }
  void relabel(ThreadLabel label);
  // It only decides whether the thread is wanted.
  void note_runtimes_name(std::string name);

  // The thread used this much more CPU time.
  void used_cpu(Duration more);
  // The same, at some time after `since`.
  void used_cpu(Duration more, Time since);
  // It waited this much longer for a core.
  void was_queued(Duration more);
  // A stop held it for this long, which counts as running.
  void was_held(Duration held) { ran_ += held; }
  KernelTime& kernel_time() { return kernel_time_; }
  // It was running, or ready to, at this tick.
  void seen_running();

  // Only an event knows whether it was `in_kernel`. For a stop that says whether this is likely.
  void running_stack(Snapshot snapshot, RawSample::Source source = RawSample::Source::own_copy);
  // Of a thread that needed a core in order to stop, and was in a system call.
  void preempted_stack(Snapshot snapshot);
  // Each of these stands for `period` of running. Time that they leave out is of the kind `gap`; true if there was
  // any.
  bool event_stacks(std::vector<Snapshot> snapshots, Duration period, RawSample::Source source,
                    RawSample::Kind gap);
  // Events that covered this much time were of no use. It stays owed, unless they are wide and so settle no debts.
  void lost_events(Duration covered);
  // A stop was left out on purpose, which makes this gap between samples a long one.
  void note_spared_stop();
  // It is in a new wait.
  void blocked_stack(Snapshot snapshot, WaitInfo wait_info);
  // A better snapshot of the same wait, which also gets the time that has not been charged yet.
  void revise_blocked_stack(Snapshot snapshot);

  void charge_wait_until(Time time, std::uint64_t tick_number);
  // Running time that no stack can answer for.
  void write_off(RawSample::Kind kind);
  // Of time that would end as `unsampled`, the kernel's count tells how much was its own. True if any was.
  bool write_off_kernel_part();
  // The thread or the recording has ended.
  void close(Time time);

  Duration owed() const { return owed_; }

 private:
  bool owes_one_gap() const;
  void end_wait();
  void charge_wait(Time time, std::uint64_t tick_number, Duration queued);
  Duration take_queued(Duration most);
  Duration queued_part_of(Duration runnable);
  void emit_kernel_part(RawSample::Kind kind, Duration weight);
  void emit_without_stack(RawSample::Kind kind, Duration weight);
  void emit(RawSample::Kind kind, Duration weight, std::uint64_t count, Snapshot snapshot,
            RawSample::Source source = RawSample::Source::own_copy, Duration queued = {});

  const SamplingContext& context_;
  Batcher& batcher_;
  std::shared_ptr<const ThreadLabel> label_;
  std::string runtimes_name_;
  std::shared_ptr<Feedback::ForThread> feedback_ = std::make_shared<Feedback::ForThread>();
  bool wanted_ = true;

  Duration owed_{};  // negative while events are ahead of the scheduler's counters
  // In wall mode, what the scheduler has counted and no sample has taken yet. The first lags while it is on a core.
  Duration ran_ = longest_kernel_tick;
  Duration queued_{};
  KernelTime kernel_time_;
  Duration typical_weight_{};                  // zero unless the last stack was a running one
  Duration longest_gap_{};                     // between two stops that gave a stack, in cpu mode
  std::shared_ptr<const WaitInfo> wait_info_;  // null while it runs
  Time charged_until_;
  Time last_emitted_ = charged_until_;
  std::uint64_t charged_tick_ = 0;
};

}  // namespace sampler::attach
