// The part of `Stepper` for code that is no Java method.
#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"
#include "unwind/code_rules.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/step.h"
#include "unwind/x86_64/byte_pattern.h"

namespace sampler::unwind::hotspot {
namespace {

constexpr std::uint64_t largest_stub_frame = 8192;

// On the way into the interpreter, r13 is first borrowed for another use, and then set for good.
bool has_noted_callers_sp(attach::Bytes passed) {
  // mov %rsp, %r13
  const attach::Bytes rest = passed.subspan(std::min(find_pattern(passed, {0x4c, 0x8b, 0xec}) + 1, passed.size()));
  // The same, or lea 8(%rsp), %r13
  return std::min(find_pattern(rest, {0x4c, 0x8b, 0xec}), find_pattern(rest, {0x4c, 0x8d, 0x6c, 0x24, 0x08})) <
         rest.size();
}

}  // namespace

// Native code calls some stubs too, and needs all of its registers.
bool Stepper::follow_to_return(Cursor& cursor) {
  const auto rule = stub_rule(code_at(cursor.registers.pc(), longest_stub));
  attach::Registers caller = cursor.registers;
  if (!rule || unwind::step(*rule, caller, cursor.stack)) return false;
  if (cache_.contains(caller.pc()) ? !can_return_to(caller.pc()) : !follows_call(caller.pc())) return false;
  cursor.registers = caller;
  return true;
}

const Stub* Stepper::stub_called_before(std::uint64_t pc) {
  constexpr std::size_t far_call = 13;
  if (!cache_.contains(pc)) return nullptr;
  const std::vector<std::uint8_t> code = code_at(pc - far_call, far_call);
  // movabs $STUB, %r10; call *%r10
  if (find_pattern(code, {0x49, 0xba}) == 0 && find_pattern(symbols::slice(code, 10), {0x41, 0xff, 0xd2}) == 0)
    return stubs_.find(symbols::ByteReader(code, 2).read<std::uint64_t>());
  const auto distance = direct_call_distance(code);
  return distance ? stubs_.find(pc + static_cast<std::uint64_t>(*distance)) : nullptr;
}

// SHA-512 and some others align their stack, save rbp there, and then use it for data. So the frame is the one
// that rbp or a saved word points to, and whose return address follows a call of the stub.
Stepper::Found Stepper::leave_framed_stub(Cursor& cursor, const Stub& stub) {
  constexpr std::uint64_t farthest_saved = 2048;
  const std::uint64_t sp = cursor.registers.sp();
  const auto return_address_of = [&](std::uint64_t fp) {
    return fp - sp < largest_stub_frame && fp % 8 == 0 ? cursor.stack.read(fp + 8).value_or(0) : 0;
  };
  const std::uint64_t fp = cursor.registers.get(attach::reg::fp).value_or(0);
  const std::uint64_t to = return_address_of(fp);
  // One array copy may jump into another.
  if (stub_called_before(to) != nullptr) return above(cursor, fp + 16);
  Found caller;
  for (std::uint64_t slot = sp; slot < sp + farthest_saved && to == 0; slot += 8) {
    const std::uint64_t saved = cursor.stack.read(slot).value_or(0);
    if (saved <= slot || stub_called_before(return_address_of(saved)) != &stub) continue;
    // One of the two was left by an earlier call.
    if (caller && caller->sp != saved + 16) return std::nullopt;
    caller = above(cursor, saved + 16);
  }
  if (to == 0) return caller;
  if (!cache_.contains(to) && follows_call(to)) return Caller{to, fp + 16, cursor.stack.read(fp)};
  return leave_by_frame_pointer(cursor);
}

Stepper::Found Stepper::leave_by_frame_pointer(Cursor& cursor) {
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(attach::reg::fp).value_or(0);
  if (fp - sp > largest_stub_frame) return std::nullopt;
  // An interpreted caller's rbp looks the same.
  const bool is_callers = methods_.find(cursor.stack.read(fp - method_slot).value_or(0)) &&
                          fp - sp >= layout_.fixed_slots() &&
                          cursor.stack.read(fp - callers_sp_slot).value_or(0) - fp < largest_frame;
  // The barrier at a method's entry pushes -1 first.
  return is_callers ? std::nullopt : above(cursor, fp + (cursor.stack.read(fp + 8) == UINT64_MAX ? 24 : 16));
}

// Some have a frame of known size, most of the rest push rbp, and those that pass a call on have no frame.
Stepper::Found Stepper::leave_stub(Cursor& cursor, const Blob& blob) {
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(attach::reg::fp).value_or(0);
  Found caller;
  if (cursor.was_interrupted) {
    const bool has_pushed_fp = code_at(cursor.registers.pc() - 1, 2) == std::vector<std::uint8_t>{0x55, 0x48};
    const std::uint64_t slot = sp + (has_pushed_fp ? 8 : 0);
    // Then rbp may be the frame of a method further out.
    if (is_in_freed_code(cursor.stack.read(slot).value_or(0))) return std::nullopt;
    caller = frameless(cursor, slot + 8);
    // An adapter moves arguments and return address, and keeps the caller's sp in r13.
    if (blob.is_adapter()) {
      if (!caller) caller = checked({cursor.registers.get(attach::reg::rax).value_or(0), sp + 8, fp});
      if (caller && has_noted_callers_sp(code_at(blob.start, cursor.registers.pc() - blob.start)))
        caller->sp = cursor.registers.get(attach::reg::r13).value_or(0);
      return caller;
    }
  } else if (blob.frame_size > 0) {
    caller = above(cursor, sp + blob.frame_size);
  }
  return caller ? caller : leave_by_frame_pointer(cursor);
}

std::optional<Stepper::Found> Stepper::leave_any_stub(Cursor& cursor, const Blob& blob, const Stub* stub) {
  if (cursor.was_interrupted && !blob.is_adapter() && follow_to_return(cursor)) return std::nullopt;
  return stub != nullptr && cursor.registers.pc() >= stub->frame_complete ? leave_framed_stub(cursor, *stub)
                                                                          : leave_stub(cursor, blob);
}

}  // namespace sampler::unwind::hotspot
