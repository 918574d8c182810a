#pragma once

#include <optional>
#include <set>

#include "attach/linux/process/thread_files.h"
#include "attach/linux/ptrace/stop_judgement.h"
#include "attach/linux/sampling/event_feed.h"
#include "attach/linux/sampling/queue_meter.h"
#include "attach/linux/sampling/sampling_context.h"
#include "attach/linux/sampling/thread_ledger.h"

namespace sampler::attach {

// What the threads of one process share.
struct ProcessContext {
  std::shared_ptr<LinuxProcess> process;
  Batcher batcher;
  std::string name;
  StopGuard guard;
  ProcessCopies copies;
  std::string title = process->title(name);
  Time next_identification;  // when its title and cgroup are read again
  Duration cpu_seen{};       // the sum of all that its threads were seen to use
};

// Decides for one thread, at each tick, whether to leave it alone, copy it where it sleeps, stop it, or
// leave it to a perf event.
class SampledThread final : private PendingStops::Requester {
 public:
  // All the CPU time of a thread that `is_new` was used during the recording.
  SampledThread(SamplingContext& context, ProcessContext& process, ThreadId id, bool is_new);
  SampledThread(const SampledThread&) = delete;
  SampledThread& operator=(const SampledThread&) = delete;
  ~SampledThread() override;

  // For a thread that was there before the recording: whether it is asleep, and need not be looked at yet.
  bool starts_asleep();
  // Counts its CPU time from now on.
  void start_counting() { latest_ = {files_.schedstat().value_or(SchedStat()), Clock::now()}; }

  // For a new thread: this much of its time is in the profile already.
  void note_charged(Duration charged);
  void note_name(std::string_view name);
  // True if that has made it wanted. It must then be looked at, though it may not have run.
  bool take_runtimes_name();
  const std::string& name() const { return ledger_.label().thread_name; }

  // Has the shared events sample it from now on, if they can.
  bool cover();
  void add_record(const SampleRecord& sample) { events_.add(sample); }
  // Charges those now, and not at its next look.
  void charge_records();

  enum class LookResult : std::uint8_t { active, idle, gone };
  LookResult look();

  // Wall mode's chores for a thread that may not be looked at for long.
  void update_wait(bool charge);

  // Charges a wait up to this tick.
  void charge_wait() { ledger_.charge_wait_until(context_.tick.time, context_.tick.number); }

  // Charges what is left. The thread counts as gone from here on.
  void close(Time time);
  bool is_gone() const { return state_ == State::gone; }

  bool is_in_active_queue = true;  // for its `SampledProcess`

  Time last_active() const { return last_active_; }
  // Gives back what only a thread that runs has use for.
  void rest();

 private:
  enum class State : std::uint8_t {
    running,           // or ready to; also from a stop until it is next looked at
    blocked,           // in wall mode `wait_` says where
    stopping,          // it was running, and has been asked to stop
    stopping_in_wait,  // it was blocked, and has been asked to stop for its registers
    gone,
  };

  struct Wait {
    std::optional<BlockedCall> call;
    ThreadState state = ThreadState::sleeping;
    std::optional<std::uint64_t> stopped_at_timeslice;  // set once it was stopped for its registers
  };

  // These change when a new copy of the same wait would hold more.
  using CopyTerms = std::pair<unsigned, std::ptrdiff_t>;
  CopyTerms copy_terms() const;

  bool is_stopping() const { return state_ == State::stopping || state_ == State::stopping_in_wait; }
  void end_request();
  std::optional<StoppedCapture> capture(const ThreadEvent& stop) override;
  void account_for(PendingStops::Outcome outcome) override;

  bool read_times();
  void note_times(const SchedStat& times);
  void note_queued(Duration more);
  bool has_died_unseen();
  LookResult look_at_changed();
  LookResult look_at_awaited();
  void follow_awaited_call();
  LookResult look_at_32_bit(ThreadState state);
  void look_at_running(const TaskStat& stat);
  void look_at_blocked(ThreadState state);
  bool has_new_readers();
  void note_kind_of_wait();
  void choose_method(const TaskStat& stat);
  void report(StopHazard hazard);
  void copy_wait_again();
  void stop_for_registers();
  bool may_be_stopped() const { return !hazard_ && context_.method != CaptureMethod::events; }
  void request(bool is_prompt);
  void note_harm(const StoppedCapture& capture, Duration held);
  CaptureSource source() {
    return {*process_.process, files_,   process_.batcher.map(), ledger_.feedback(),
            process_.guard,    caution_, between_reads_};
  }

  SamplingContext& context_;
  ProcessContext& process_;
  ThreadId id_;
  ThreadFiles files_;
  ThreadLedger ledger_;
  CopyFeed copies_;
  EventFeed events_;

  BetweenReads between_reads_ = context_.stops.between_reads();

  State state_ = State::running;
  TimesAt latest_;
  QueueMeter queue_;
  TimesAt last_stop_;
  std::optional<SchedStat> off_core_;  // its counters when it was last known to be blocked or held
  std::optional<Wait> wait_;
  TimesAt request_;  // while it is stopping
  Time request_tick_;
  Time last_active_;
  Time last_sign_of_life_;
  bool had_core_at_last_stop_ = true;
  Time next_stop_allowed_;
  unsigned readers_version_ = 0;
  CopyTerms copy_terms_;  // at the last copy of a wait
  StopGuard::Thread caution_{id_};
  Time next_sighting_;
  std::optional<StopHazard> hazard_;
  std::set<StopHazard> reported_hazards_;
  bool fragile_ = false;  // it makes waits that a stop would end for good, and events can take over
};

}  // namespace sampler::attach
