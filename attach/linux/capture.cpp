#include "attach/linux/capture.h"

#include <cerrno>

#include "attach/linux/wait_details.h"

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

bool is_result_of_broken_wait(std::int64_t result) {
  constexpr std::int64_t first_restart_code = -512;  // ERESTARTSYS
  constexpr std::int64_t last_restart_code = -516;   // ERESTART_RESTARTBLOCK
  return result == -EINTR || (result <= first_restart_code && result >= last_restart_code);
}

void copy_thread(const CaptureSource& source, std::uint64_t sp, StackCopier& copier) {
  copier.copy(source.thread, sp, source.map, source.hints);
  const HeldReaders::List readers = source.process.held_readers().list();
  const ThreadId inner_id = readers != HeldReaders::List() ? source.files.inner_id(source.process) : 0;
  copier.notes.take(readers, {source.process, inner_id, sp, copier.above(sp)});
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
    const HeldThread held(stop);
    saved = read_stopped_state(held.id());
    if (!saved) return std::nullopt;
    capture.broken = mend_broken_call(held, saved->call);
    copy_thread(source, saved->registers.sp(), copier);
    times = source.files.schedstat();
    capture.released = Clock::now();
  }
  if (!times) return std::nullopt;
  capture.snapshot = snapshot_of(capture.released, saved->registers, copier);
  capture.times = *times;
  capture.call = saved->call.number;
  capture.was_waiting = capture.call >= 0 && is_result_of_broken_wait(saved->call.result);
  return capture;
}

void release_unawaited(const ThreadEvent& stop) {
  const HeldThread held(stop);
  if (const auto saved = read_stopped_state(held.id())) mend_broken_call(held, saved->call);
}

std::optional<BlockedCapture> capture_blocked(const CaptureSource& source, ThreadState state, StackCopier& copier) {
  const auto before = source.files.schedstat();
  const auto call = source.files.blocked_call();
  if (!before || !call) return std::nullopt;
  copy_thread(source, call->sp, copier);
  Blockage blockage = read_blockage(source.process, source.thread, state, *call);
  const auto after = source.files.schedstat();
  if (!after || after->timeslices != before->timeslices) return std::nullopt;
  return BlockedCapture{snapshot_of(Clock::now(), registers_of(*call), copier), *after, *call, std::move(blockage)};
}

}  // namespace sampler::attach
