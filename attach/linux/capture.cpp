#include "attach/linux/capture.h"

#include <cerrno>

#include "attach/linux/wait_details.h"

namespace sampler::attach {
namespace {

Registers registers_of(const user_regs_struct& saved) {
  Registers registers;
  unsigned number = 0;
  for (const std::uint64_t value :
       {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi, saved.rbp, saved.rsp, saved.r8, saved.r9,
        saved.r10, saved.r11, saved.r12, saved.r13, saved.r14, saved.r15, saved.rip}) {
    registers.set(number++, value);
  }
  return registers;
}

Registers registers_of(const BlockedCall& call) {
  constexpr std::array argument_registers = {reg::rdi, reg::rsi, reg::rdx, reg::r10, reg::r8, reg::r9};
  Registers registers;
  for (std::size_t index = 0; call.number >= 0 && index < call.arguments.size(); ++index) {
    registers.set(argument_registers[index], call.arguments[index]);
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

}  // namespace

std::optional<StoppedCapture> capture_stopped(const ThreadEvent& stop, const CaptureSource& source,
                                              StackCopier& copier) {
  StoppedCapture capture;
  std::optional<user_regs_struct> saved;
  std::optional<SchedStat> times;
  {
    const HeldThread held(stop);
    saved = held.registers();
    if (!saved) return std::nullopt;
    capture.broken = mend_broken_call(held, *saved);
    copier.copy(source.thread, saved->rsp, source.map, source.hints);
    times = source.files.schedstat();
    capture.released = Clock::now();
  }
  if (!times) return std::nullopt;
  capture.snapshot = {capture.released, registers_of(*saved), copier.pieces(), {}};
  capture.times = *times;
  capture.call = static_cast<long>(saved->orig_rax);
  capture.was_waiting = capture.call >= 0 && is_result_of_broken_wait(static_cast<std::int64_t>(saved->rax));
  return capture;
}

void release_unawaited(const ThreadEvent& stop) {
  const HeldThread held(stop);
  if (const auto registers = held.registers()) mend_broken_call(held, *registers);
}

std::optional<BlockedCapture> capture_blocked(const CaptureSource& source, ThreadState state, StackCopier& copier) {
  const auto before = source.files.schedstat();
  const auto call = source.files.blocked_call();
  if (!before || !call) return std::nullopt;
  copier.copy(source.thread, call->sp, source.map, source.hints);
  Blockage blockage = read_blockage(source.process, source.thread, state, *call);
  const auto after = source.files.schedstat();
  if (!after || after->timeslices != before->timeslices) return std::nullopt;
  return BlockedCapture{
      {Clock::now(), registers_of(*call), copier.pieces(), {}}, *after, *call, std::move(blockage)};
}

}  // namespace sampler::attach
