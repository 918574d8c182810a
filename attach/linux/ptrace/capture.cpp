#include "attach/linux/ptrace/capture.h"

#include <cerrno>

#include "attach/linux/syscalls/wait_details.h"

namespace sampler::attach {
namespace {

Registers registers_of(const BlockedCall& call) {
  Registers registers;
  for (std::size_t index = 0; call.number >= 0 && index < call.arguments.size(); ++index) {
    registers.set(call_argument_registers()[index], call.arguments[index]);
  }
  registers.set(reg::sp, call.sp);
  registers.set(reg::pc, call.pc);
  return registers;
}

void copy_thread(const CaptureSource& source, const Registers& registers, std::uint64_t thread_pointer,
                 StackCopier& copier) {
  const std::uint64_t sp = registers.sp();
  copier.copy(source.process, source.thread.id, sp, source.map, source.feedback);
  const Feedback::ForProcess::Readers readers = source.process.feedback().readers();
  const ThreadId inner_id = readers != Feedback::ForProcess::Readers() ? source.files.inner_id(source.process) : 0;
  const ProcessMemory::NoPageFaults no_page_faults;
  copier.notes.take(readers, {source.process, inner_id, sp, copier.above(sp), registers, thread_pointer});
}

Snapshot snapshot_of(Time time, const Registers& registers, const StackCopier& copier) {
  return {time, registers, copier.pieces(), {}, false, copier.notes.notes()};
}

}  // namespace

std::optional<StoppedCapture> capture_stopped(const ThreadEvent& stop, const CaptureSource& source,
                                              StackCopier& copier) {
  StoppedCapture capture;
  std::optional<StoppedState> saved;
  std::optional<SchedStat> times;
  {
    const StoppedThread stopped(stop);
    saved = read_stopped_state(stopped.id());
    if (!saved) return std::nullopt;
    source.process.memory().follow_if_shared();
    capture.broken = source.guard.repair(source.thread, stopped, saved->call, source.serve_others);
    if (capture.broken.outcome == BrokenCall::Outcome::finished && !stopped.is_still_stopped()) return std::nullopt;
    copy_thread(source, saved->registers, saved->thread_pointer, copier);
    times = source.files.schedstat();
    capture.released = Clock::now();
  }
  if (!times) return std::nullopt;
  capture.snapshot = snapshot_of(capture.released, saved->registers, copier);
  capture.times = *times;
  capture.call = saved->call.number;
  capture.may_be_in_fault = saved->may_be_in_fault;
  capture.was_waiting = capture.call >= 0 && (saved->call.result == -EINTR || asks_for_restart(saved->call.result));
  return capture;
}

void release_unawaited(const ThreadEvent& stop) {
  const StoppedThread stopped(stop);
  const auto process = LinuxProcess::open(stopped.id());
  StopGuard::Thread thread = {stopped.id()};
  if (const auto saved = process ? read_stopped_state(stopped.id()) : std::nullopt)
    StopGuard(*process, false).repair(thread, stopped, saved->call, [] {});
}

bool is_same_wait(const std::optional<BlockedCall>& call, const StoppedCapture& capture) {
  const Registers& registers = capture.snapshot.registers;
  return call ? registers.sp() == call->sp && registers.pc() == call->pc : capture.was_waiting;
}

std::optional<BlockedCapture> capture_blocked(const CaptureSource& source, ThreadState state, StackCopier& copier) {
  const auto before = source.files.schedstat();
  const auto call = source.files.blocked_call();
  if (before && !call && source.files.hides_calls()) return BlockedCapture{{Clock::now()}, *before, {}, {state}};
  if (!before || !call) return std::nullopt;
  source.process.memory().follow_if_shared();
  copy_thread(source, registers_of(*call), 0, copier);
  WaitInfo wait_info = read_wait_info(source.process, source.thread.id, state, *call);
  const auto after = source.files.schedstat();
  if (!after || after->timeslices != before->timeslices) return std::nullopt;
  return BlockedCapture{snapshot_of(Clock::now(), registers_of(*call), copier), *after, call, std::move(wait_info)};
}

}  // namespace sampler::attach
