#include "unwind/runtimes/mono/faults.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::mono {
namespace {

// For a null reference, `altstack_handle_and_restore` has a MonoContext just above its return address. The
// registers are in the CPU's own order, and the pc follows them.
bool take_saved_context(Cursor& cursor) {
  constexpr std::uint64_t largest_gap = 4096;
  const std::uint64_t context = cursor.registers.sp() + 32;
  const auto saved = [&](std::uint64_t index) { return cursor.stack.read(context + 8 * index).value_or(0); };
  if (saved(16) != cursor.registers.pc() || saved(4) - context > largest_gap) return false;
  cursor.registers.set(attach::reg::sp, saved(4));
  cursor.registers.set(attach::reg::fp, saved(5));
  return true;
}

// For a division by zero, `handle_signal_exception` starts below the red zone. No call returns to a division.
bool pass_red_zone(const attach::Process& process, Cursor& cursor) {
  constexpr std::uint64_t red_zone = 128;
  const auto code = value_at<std::array<std::uint8_t, 3>>(process, cursor.registers.pc());
  const std::size_t opcode = code[0] >> 4 == 4 ? 1 : 0;
  if (code[opcode] != 0xf7 || (code[opcode + 1] >> 3 & 7) < 6) return false;
  cursor.registers.set(attach::reg::sp, cursor.registers.sp() + red_zone);
  return true;
}

}  // namespace

void return_to_fault(const attach::Process& process, Cursor& cursor) {
  if (!cursor.was_interrupted)
    cursor.was_interrupted = take_saved_context(cursor) || pass_red_zone(process, cursor);
}

}  // namespace sampler::unwind::mono
