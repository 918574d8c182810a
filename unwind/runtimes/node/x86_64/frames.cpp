// The parts of `Stepper` for x86-64.
#include "symbols/byte_reader.h"
#include "unwind/code_patterns.h"
#include "unwind/runtimes/node/stepper.h"
#include "unwind/runtimes/target_memory.h"
#include "unwind/step.h"

namespace sampler::unwind::node {

namespace reg = attach::reg;

std::optional<WalkEnd> Stepper::leave_frame(Cursor& cursor, const Code& /*code*/) {
  return unwind::step(*frame_pointer_rule(), cursor.registers, cursor.stack);
}

std::optional<symbols::FrameRule> Stepper::rule_in_builtin(std::uint64_t offset) {
  const auto symbol = engine_.symbol(offset);
  if (!symbol) return std::nullopt;
  const attach::Bytes bytes = symbols::slice(engine_.code_at(symbol->start), 0, symbol->end - symbol->start);
  return builtin_rules_.try_emplace(symbol->start, bytes, 0, CodeRules::Extent::function)
      .first->second.generated_rule(bytes, offset - symbol->start);
}

bool Stepper::leave_frameless(Cursor& cursor, Code& code, Frames& frames) {
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(reg::fp).value_or(0);
  const auto try_slot = [&](std::uint64_t slot) {
    const std::uint64_t address = cursor.stack.read(slot).value_or(0);
    if (slot == fp || !is_return_address(cursor, address)) return false;
    cursor.registers.set(reg::pc, address);
    cursor.registers.set(reg::sp, slot + 8);
    return true;
  };
  // This one takes its return address off the stack, and makes the frame of the function that has called it:
  // pop %rdi; push %rbp; mov %rsp, %rbp
  if (const auto symbol = code.builtin.is_one ? engine_.symbol(code.offset) : std::nullopt;
      symbol && symbol->name == "Builtins_WasmLiftoffFrameSetup") {
    const std::uint64_t offset = code.offset - symbol->start;
    frames.push_back({engine_.id(), code.offset});
    code = {};
    return offset < 5 && try_slot(offset == 1 ? sp : sp + 8);
  }
  if (code.builtin.is_one) {
    const auto rule = rule_in_builtin(code.offset);
    const bool has_frame = rule && rule->cfa.source == reg::fp;
    if (has_frame && fp - sp >= argument_count_slot) return false;
    if (!code.builtin.is_interpreter) frames.push_back({engine_.id(), code.offset});
    if (!has_frame && try_slot(rule ? sp + rule->cfa.offset - 8 : sp)) return true;
    // A bytecode's handler has the frame of its function.
    if (!code.builtin.is_interpreter || fp - sp < bytecode_offset_slot) code = {};
    return false;
  }
  CompiledCode* compiled = code_.find(code.pc, sample_);
  if (compiled == nullptr) return false;
  const auto function = function_of(fp);
  constexpr std::uint64_t longest_prologue = 32;
  const bool is_own = compiled->function
                          ? (function ? compiled->function->is_same(*function)
                                      : notes_.empty() && code.pc - compiled->start > longest_prologue)
                          : code.pc - compiled->start > longest_prologue;
  if (is_own) return false;
  if (compiled->function) frames.push_back(frame_of(*compiled, code.pc));
  code = {};
  return fp - sp >= argument_count_slot && (try_slot(sp) || (cursor.stack.read(sp) == fp && try_slot(sp + 8)));
}

// It begins with `push %rbp; mov %rsp, %rbp`, or with `mov $INDEX, %r12d` and a call that makes its frame.
bool Stepper::leave_frameless_wasm(Cursor& cursor, const WasmFunction& function) {
  constexpr std::uint64_t end_of_call = 11;
  const std::uint64_t offset = cursor.registers.pc() - function.start;
  const auto [last, next] = value_at<std::array<std::uint8_t, 2>>(*context_.process, cursor.registers.pc() - 1);
  const bool calls_for_frame =
      offset < end_of_call && value_at<std::uint16_t>(*context_.process, function.start) == 0xbc41;
  const bool has_no_frame = offset <= 1 || calls_for_frame || next == 0xc3 || next == 0xc2;
  const bool may_make_tail_call = last == 0x5d && (next == 0xe9 || next == 0xff || next == 0x41);
  if (!has_no_frame && !may_make_tail_call) return false;
  const std::uint64_t slot = cursor.registers.sp() + (offset == 1 ? 8 : 0);
  const std::uint64_t address = cursor.stack.read(slot).value_or(0);
  if (!is_return_address(cursor, address)) {
    // The frame pointer is that of a caller, so the walk ends.
    if (has_no_frame) cursor.registers.keep_only(0);
    return false;
  }
  cursor.registers.set(reg::pc, address);
  cursor.registers.set(reg::sp, slot + 8);
  return true;
}

}  // namespace sampler::unwind::node
