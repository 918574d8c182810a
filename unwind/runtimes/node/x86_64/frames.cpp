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

// It begins with `push %rbp; mov %rsp, %rbp`, and ends with `pop %rbp; ret`.
bool Stepper::leave_frameless_wasm(Cursor& cursor, const WasmFunction& function) {
  const std::uint64_t pc = cursor.registers.pc();
  const auto [last, next] = value_at<std::array<std::uint8_t, 2>>(*context_.process, pc - 1);
  const bool returns = last == 0x5d && (next == 0xc3 || next == 0xc2);
  if (pc - function.start > 1 && !returns) return false;
  const std::uint64_t slot = cursor.registers.sp() + (pc - function.start == 1 ? 8 : 0);
  cursor.registers.set(reg::pc, cursor.stack.read(slot).value_or(0));
  cursor.registers.set(reg::sp, slot + 8);
  return true;
}

}  // namespace sampler::unwind::node
