#pragma once

#include <deque>
#include <unordered_map>

#include "attach/linux/ptrace/capture.h"

namespace sampler::attach {

// The threads that have been asked to stop. One that has stopped must be let go soon, also while the tracer is in
// the middle of reading a long file. So that is one step, and accounting for the stop is another, done between
// jobs.
class PendingStops {
 public:
  struct Outcome {
    std::optional<StoppedCapture> capture;  // none if the thread has exited, or was given up
    Time none_stopped_at;                   // the last time that no thread had stopped
    Time seen;
  };

  class Requester {
   public:
    virtual ~Requester() = default;
    // Copies the thread and lets it go. It must change nothing that sampling reads.
    virtual std::optional<StoppedCapture> capture(const ThreadEvent& stop) = 0;
    virtual void account_for(Outcome outcome) = 0;
  };

  // `target` is as for `run_on_tracer_thread`.
  explicit PendingStops(LinuxProcess* target) : target_(target) {}

  bool is_empty() const { return awaited_.empty() && captured_.empty(); }

  // False if the thread cannot be seized. One that `is_prompt` has a core other than ours.
  bool request(ThreadId thread, ProcessId process, Requester& requester, bool is_prompt);
  // No stop will come, or nobody is left to take it. False if none was awaited.
  bool cancel(ThreadId thread, const Requester& requester);

  // Captures the threads that have stopped. Safe at any point.
  void capture_stopped();
  BetweenReads between_reads() {
    return [this] { capture_stopped(); };
  }

  // Accounts for the captures. Call it after a read, before any thread is looked at.
  void account();
  // Both. It also collects what nobody awaits any more.
  void serve();
  // The same between two short jobs, where it must cost nothing if no stop is awaited.
  void serve_awaited();

  // The same, until the prompt ones have stopped. They take microseconds, and waking from a sleep takes longer.
  void serve_prompt();

  // Waits a little for those that have not stopped, and then gives them up.
  void finish();

 private:
  struct Awaited {
    Requester* requester = nullptr;
    Time since;
    bool is_prompt = false;
  };

  void take_events();

  LinuxProcess* target_;
  std::unordered_map<ThreadId, Awaited> awaited_;
  std::deque<std::pair<Requester*, Outcome>> captured_;
  Time none_stopped_at_;
};

}  // namespace sampler::attach
