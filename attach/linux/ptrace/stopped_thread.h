#pragma once

#include <csignal>
#include <cstdint>
#include <optional>

#include "attach/target/process.h"

// The ptrace calls. All must come from the one thread that asked for the stop. A thread is seized for a single
// stop, so between samples it is not traced at all, and the kernel lets it go if the tracing thread ends for any
// reason.
namespace sampler::attach {

// Returns at once; the stop arrives later, as a ThreadEvent. False if the thread is gone or may not be traced.
bool request_stop(ThreadId thread, ProcessId process);

// Asks again. False if no thread of that id is seized any more.
bool interrupt(ThreadId thread);

// Any thread may ask this. 0 unless `request_stop` is under way, which takes long if the target is in `exec`.
ThreadId thread_being_seized();

// Any thread may ask this too. False once `poll_event` has found that no thread is seized.
bool may_hold_threads();

struct ThreadEvent {
  enum class Kind : std::uint8_t { interrupted, signalled, job_stopped, exited };
  Kind kind = Kind::interrupted;
  ThreadId thread = 0;
  int value = 0;  // the signal to pass on, or the exit status as a shell gives it
};

// A seized thread that has stopped or exited, if there is one. A stop is reported again until it is released:
// it is not consumed, so its signal is still delivered if this program is killed.
std::optional<ThreadEvent> poll_event();

bool is_exit(const siginfo_t& event);
int shell_status(const siginfo_t& exit);

// Keeps one thread stopped for as long as it lives.
class StoppedThread {
 public:
  explicit StoppedThread(const ThreadEvent& stop) : stop_(stop) {}
  StoppedThread(const StoppedThread&) = delete;
  StoppedThread& operator=(const StoppedThread&) = delete;
  ~StoppedThread() { release(); }

  void release() const;
  bool is_still_stopped() const;

  ThreadId id() const { return stop_.thread; }
  bool is_job_stopped() const { return stop_.kind == ThreadEvent::Kind::job_stopped; }

  // One that was sent to this thread and not to its process.
  bool has_signal() const;

  // Has `poll_event` report other threads. False if it stopped for a signal, which could then be lost.
  bool hide_from_polls() const;

 private:
  ThreadEvent stop_;
};

}  // namespace sampler::attach
