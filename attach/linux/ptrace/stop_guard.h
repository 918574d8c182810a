#pragma once

#include <bitset>
#include <optional>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/ptrace/broken_call.h"
#include "attach/linux/ptrace/seccomp.h"
#include "attach/stop_hazard.h"

namespace sampler::attach {

// Says which threads of one process may be stopped, and learns from each stop. The tracer thread owns it.
class StopGuard {
 public:
  // What it knows of one thread.
  struct Thread {
    ThreadId id = 0;
    unsigned filters = 0;
    unsigned filters_read = 0;
    Time filters_hold_until;
    Time fragile_until;
    std::optional<Time> watched_until;
  };

  // If `is_forced`, it sees no hazard that can be overridden, but still repairs what it can.
  StopGuard(const LinuxProcess& process, bool is_forced) : process_(process), is_forced_(is_forced) {}

  // What speaks against stopping the thread while it runs.
  std::optional<StopHazard> hazard(Thread& thread, const TaskStat& stat, Time now);
  // Whether it may be stopped in this wait, as `hazard` has last seen it.
  bool allows_stop_in(const Thread& thread, ThreadState state, const std::optional<BlockedCall>& call) const;

  // The thread is blocked in this call now; it has run since.
  void note_wait(Thread& thread, const BlockedCall& call) const;
  static void note_running(Thread& thread, Time now);

  // A thread that works in the kernel is watched for a moment before its first stop, to see its calls.
  bool is_watching(Thread& thread, const TaskStat& stat, Time now) const;
  // The first stops of a process come one at a time, so that one harmful stop warns of all the others.
  bool takes_turn(Time now);

  // The first thing to do with a held thread.
  BrokenCall repair(Thread& thread, const StoppedThread& stopped, const StoppedCall& call,
                    const BetweenReads& serve_others);

 private:
  enum class Filters : std::uint8_t { harmless, presumed_harmless, to_be_read, unreadable, harmful };
  Filters judge_filters(unsigned count) const;
  Filters examine_filters(Thread& thread, const StoppedThread& stopped);

  using Counts = std::bitset<uncounted_filters + 1>;

  const LinuxProcess& process_;
  bool is_forced_;
  bool has_shortened_call_ = false;
  std::optional<bool> is_needed_by_us_;
  unsigned stops_ = 0;
  Time next_turn_;
  // Threads with as many filters are expected to have the same ones. That is checked at the first stop of each.
  Counts harmless_;
  Counts presumed_harmless_;
  Counts harmful_;
  bool are_filters_readable_ = may_read_filters();
};

}  // namespace sampler::attach
