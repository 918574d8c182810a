#include "unwind/runtimes/php/pattern_frames.h"

#include "unwind/locator.h"

namespace sampler::unwind::php {
namespace {

namespace reg = attach::reg;

bool returns_to_matcher(const symbols::AddressSpace& space, std::uint64_t pc) {
  const symbols::MappedCode* code = space.find(pc);
  const auto function = code != nullptr ? code->module->symbol(pc - code->bias) : std::nullopt;
  return function && function->name.find("pcre2_jit_match") != std::string_view::npos &&
         follows_indirect_call(*code, pc);
}

// If there are two, one was left by an earlier call.
std::optional<std::uint64_t> only_return_slot(Cursor& cursor, std::uint64_t start, std::uint64_t end) {
  std::optional<std::uint64_t> found;
  for (std::uint64_t slot = start; slot < end; slot += 8) {
    if (returns_to_matcher(cursor.space, cursor.stack.read(slot).value_or(0)) && std::exchange(found, slot))
      return std::nullopt;
  }
  return found;
}

}  // namespace

// Its frame's size depends on the pattern. But it keeps a pointer to its arguments, which lie at the bottom of its
// caller's frame, in rbp. While it begins that is in rdi, and while it ends only saved registers are left to pop.
bool leave_compiled_pattern(Cursor& cursor) {
  constexpr std::uint64_t largest_frame = 64U << 10;
  constexpr std::uint64_t farthest_arguments = 128;
  constexpr std::uint64_t saved_registers = 56;
  const std::uint64_t sp = cursor.registers.sp();
  std::optional<std::uint64_t> slot;
  for (const unsigned number : {reg::rbp, reg::rdi}) {
    const std::uint64_t arguments = cursor.registers.get(number).value_or(0);
    if (!slot && arguments - sp < largest_frame && arguments % 8 == 0)
      slot = only_return_slot(cursor, std::max(sp, arguments - farthest_arguments), arguments);
  }
  if (!slot && cursor.was_interrupted) slot = only_return_slot(cursor, sp, sp + saved_registers);
  if (!slot) return false;
  cursor.registers.keep_only(0);
  cursor.registers.set(reg::pc, cursor.stack.read(*slot).value_or(0));
  cursor.registers.set(reg::sp, *slot + 8);
  return true;
}

}  // namespace sampler::unwind::php
