// The parts of `Stepper` for arm64, where a call leaves its return address in lr.
#include "unwind/runtimes/node/stepper.h"

namespace sampler::unwind::node {
namespace {

namespace reg = attach::reg;

std::uint64_t saved_return_address(Cursor& cursor) {
  return reg::without_signature(cursor.stack.read(cursor.registers.get(reg::fp).value_or(0) + 8).value_or(0));
}

// 0 if the code has a frame. Then lr is still what that frame has, or has been set by a call of the code's own.
std::uint64_t frameless_return_address(Cursor& cursor, symbols::AddressRange code) {
  const std::uint64_t lr = reg::without_signature(cursor.registers.get(reg::lr).value_or(0));
  return lr == saved_return_address(cursor) || code.contains(lr - 1) ? 0 : lr;
}

}  // namespace

// The builtin that C++ calls has the registers that it saves above its frame's record.
std::optional<WalkEnd> Stepper::leave_frame(Cursor& cursor, const Code& code) {
  constexpr std::uint64_t record_size = 16;
  constexpr std::uint64_t saved_by_entry = 144;
  const std::uint64_t fp = cursor.registers.get(reg::fp).value_or(0);
  const auto callers_fp = cursor.stack.read(fp);
  const std::uint64_t pc = saved_return_address(cursor);
  if (!callers_fp || pc == 0) return WalkEnd::outside_snapshot;
  cursor.registers.keep_only(0);
  cursor.registers.set(reg::pc, pc);
  cursor.registers.set(reg::fp, *callers_fp);
  cursor.registers.set(reg::sp,
                       fp + record_size + (code.builtin.is_one && !code_at(cursor, pc - 1) ? saved_by_entry : 0));
  return std::nullopt;
}

// A stripped engine does not tell where a builtin ends. Only a call that it has just made is then known to be its
// own.
bool Stepper::leave_frameless(Cursor& cursor, Code& code, Frames& frames) {
  symbols::AddressRange range = {code.pc - 64, code.pc};
  CompiledCode* compiled = code.builtin.is_one ? nullptr : code_.find(code.pc, sample_);
  if (compiled != nullptr) {
    range = *compiled;
  } else if (!code.builtin.is_one) {
    return false;
  } else if (const auto symbol = engine_.symbol(code.offset)) {
    range = {code.pc - code.offset + symbol->start, code.pc - code.offset + symbol->end};
  }
  const std::uint64_t pc = frameless_return_address(cursor, range);
  // The builtin that C++ calls is saving or restoring registers, so its caller's sp is not known.
  if (code.builtin.is_one && cursor.space.find(pc) != nullptr && !code_at(cursor, pc - 1)) {
    frames.push_back({engine_.id(), code.offset});
    cursor.registers.keep_only(std::uint64_t{1} << reg::fp);
    cursor.registers.set(reg::pc, pc);
    return true;
  }
  const bool has_no_frame = pc != 0 && is_return_address(cursor, pc);
  // A bytecode's handler runs in the frame of its function.
  if (has_no_frame && code.builtin.is_interpreter) return false;
  const bool is_unfinished =
      cursor.registers.get(reg::fp).value_or(0) - cursor.registers.sp() < argument_count_slot;
  if (!has_no_frame && !is_unfinished) return false;
  if (code.builtin.is_one && !code.builtin.is_interpreter) frames.push_back({engine_.id(), code.offset});
  if (compiled != nullptr && compiled->function) frames.push_back(frame_of(*compiled, code.pc));
  code = {};
  if (has_no_frame) cursor.registers.set(reg::pc, pc);
  return has_no_frame;
}

bool Stepper::leave_frameless_wasm(Cursor& cursor, const WasmFunction& function) {
  const std::uint64_t pc = frameless_return_address(cursor, function);
  if (pc != 0) cursor.registers.set(reg::pc, pc);
  return pc != 0;
}

}  // namespace sampler::unwind::node
