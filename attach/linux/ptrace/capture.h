#pragma once

#include <optional>

#include "attach/linux/process/thread_files.h"
#include "attach/linux/ptrace/broken_call.h"
#include "attach/linux/ptrace/stack_copier.h"
#include "attach/linux/ptrace/stop_guard.h"
#include "attach/linux/ptrace/stopped_thread.h"
#include "attach/raw_sample.h"
#include "attach/target/snapshot.h"

// The two ways to take a snapshot of a thread.
namespace sampler::attach {

struct CaptureSource {
  const LinuxProcess& process;
  ThreadFiles& files;
  const MemoryMap& map;
  const Feedback::ForThread& feedback;
  StopGuard& guard;
  StopGuard::Thread& thread;
  const BetweenReads& serve_others;  // the threads that have stopped meanwhile
};

struct StoppedCapture {
  Snapshot snapshot;
  SchedStat times;
  long call = -1;            // the system call that it stopped in; negative if none
  bool was_waiting = false;  // the stop ended a wait in that call
  bool may_be_in_fault = false;
  BrokenCall broken;
  Time released;
};

// Repairs the thread's system call, copies what a walk needs, and lets the thread go. None if it died meanwhile.
std::optional<StoppedCapture> capture_stopped(const ThreadEvent& stop, const CaptureSource& source,
                                              StackCopier& copier);

// For a thread that called `exec`, and so stopped under the id of the main thread.
void release_unawaited(const ThreadEvent& stop);

// Whether the stop came in the wait where the thread was seen blocked.
bool is_same_wait(const std::optional<BlockedCall>& call, const StoppedCapture& capture);

struct BlockedCapture {
  Snapshot snapshot;  // with sp, pc and the call's arguments, but no other register
  SchedStat times;
  std::optional<BlockedCall> call;  // none if it is hidden from us; the snapshot is then empty
  WaitInfo wait_info;
};

// Copies a blocked thread without stopping it. None if it ran at any time during the copy.
std::optional<BlockedCapture> capture_blocked(const CaptureSource& source, ThreadState state, StackCopier& copier);

}  // namespace sampler::attach
