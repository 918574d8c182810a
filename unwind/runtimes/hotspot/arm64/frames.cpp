// The parts of `Stepper` for arm64, where a call leaves its return address in lr.
#include "unwind/arm64/frame_shape.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

namespace reg = attach::reg;

constexpr std::uint32_t pop_frame_record = 0xa8c1'7bfd;  // ldp x29, x30, [sp], #16

// The interpreter is entered with its caller's sp in this.
unsigned callers_sp_register(const Layout& layout) { return layout.version >= 20 ? 19 : 13; }

std::vector<std::uint32_t> instructions_at(const attach::Process& process, std::uint64_t address,
                                           std::size_t count) {
  std::vector<std::uint32_t> code(count);
  code.resize(process.read_memory(address, {reinterpret_cast<std::uint8_t*>(code.data()), 4 * count}) / 4);
  return code;
}

// How much `code` has yet to add to sp, if it returns without loading lr. It may poll on its way.
std::optional<std::uint64_t> left_to_pop(std::span<const std::uint32_t> code) {
  constexpr std::uint32_t returns = 0xd65f'03c0;
  std::uint64_t size = 0;
  for (const std::uint32_t instruction : code) {
    const bool loads_pair = (instruction & 0xfe40'7fff) == 0xa840'7bfd;  // ldp x29, x30
    const Effect::Flow flow = effect_of(instruction, {}).flow;
    if (instruction == returns) return size;
    if (loads_pair || (flow != Effect::Flow::next && flow != Effect::Flow::branch)) break;
    if ((instruction & 0xffc0'03ff) == 0x9100'03ff) size += instruction >> 10 & 0xfff;  // add sp, sp, #SIZE
  }
  return std::nullopt;
}

}  // namespace

Stepper::Found Stepper::frameless(Cursor& cursor, std::uint64_t sp) {
  return checked(
      {reg::without_signature(cursor.registers.get(reg::lr).value_or(0)), sp, cursor.registers.get(reg::fp)});
}

// While a frame is built, x12 is its method. Once it has been removed, x20 is its caller's sp.
std::optional<Stepper::Found> Stepper::leave_unfinished(Cursor& cursor, const CodeCache::Codelet& codelet,
                                                        Frames& frames) {
  constexpr unsigned method_register = 12;
  constexpr unsigned operands_register = 20;
  const attach::Registers& registers = cursor.registers;
  const std::uint64_t pc = registers.pc();
  const std::vector<std::uint32_t> around = instructions_at(*context_.process, pc - 8, 6);
  if (around.size() == 6 && std::ranges::count(std::span(around).first(2), pop_frame_record) > 0 &&
      left_to_pop(std::span(around).subspan(2)))
    return frameless(cursor, registers.get(operands_register).value_or(0) / 16 * 16);
  if (!codelet.is_method_entry) {
    // Compiled code leaves x29 alone, so that may be the frame of a method further out.
    const std::uint64_t fp = registers.get(reg::fp).value_or(0);
    const std::uint64_t operands = std::max(registers.get(operands_register).value_or(0), registers.sp());
    const bool is_own =
        fp - registers.sp() <= largest_frame && !holds_return_address(cursor, operands, fp - layout_.fixed_slots());
    if (is_own) return std::nullopt;
    return Found();
  }

  // add x29, sp, #SIZE. The caller's sp is stored a little later.
  const std::vector<std::uint32_t> code =
      instructions_at(*context_.process, codelet.start, std::min(codelet.end - codelet.start, largest_frame) / 4);
  const auto sets_fp = std::ranges::find_if(
      code, [](std::uint32_t each) { return (each & 0xffc0'03ff) == 0x9100'03fd && each != 0x9100'03fd; });
  const auto stores_sp = std::find_if(sets_fp, code.end(), [&](std::uint32_t each) {
    return (each & 0xffc0'7fff) ==
           (0xa900'03ff | callers_sp_register(layout_) << 10);  // stp xzr, REGISTER, [sp, #SLOT]
  });
  const auto address_of = [&](auto instruction) {
    return codelet.start + 4 * static_cast<std::uint64_t>(instruction - code.begin());
  };
  if (pc > address_of(stores_sp != code.end() ? stores_sp : sets_fp)) return std::nullopt;
  if (const auto method = methods_.find(registers.get(method_register).value_or(0)))
    frames.push_back(interpreted_frame(method, 0, cursor.time));
  Found caller =
      frameless(cursor, std::max(registers.get(callers_sp_register(layout_)).value_or(0), registers.sp()));
  if (caller && pc > address_of(sets_fp)) caller->fp = cursor.stack.read(registers.get(reg::fp).value_or(0));
  return caller;
}

std::optional<Stepper::Found> Stepper::leave_prologue_or_epilogue(Cursor& cursor, const Blob& blob) {
  constexpr std::uint64_t longest_prologue = 128;
  constexpr std::size_t longest_epilogue = 6;
  const std::uint64_t pc = cursor.registers.pc();
  const std::uint64_t sp = cursor.registers.sp();
  if (pc <= blob.entry && blob.entry - blob.start < 2 * longest_prologue) return frameless(cursor, sp);
  if (pc - blob.entry < longest_prologue) {
    FrameShape shape;
    const auto is_whole = [&] { return !shape.sp || (*shape.sp >= blob.frame_size && shape.return_address > 0); };
    for (const std::uint32_t instruction : instructions_at(*context_.process, blob.entry, (pc - blob.entry) / 4)) {
      if (!is_whole()) shape = effect_of(instruction, shape).after;
    }
    if (!is_whole())
      return shape.return_address > 0 ? above(cursor, sp + *shape.sp) : frameless(cursor, sp + *shape.sp);
  }
  const std::vector<std::uint32_t> next = instructions_at(*context_.process, pc, longest_epilogue);
  if (!next.empty() && next[0] == pop_frame_record && left_to_pop(std::span(next).subspan(1)))
    return above(cursor, sp + 16);
  if (const auto size = left_to_pop(next)) return frameless(cursor, sp + *size);
  return std::nullopt;
}

// An interrupted stub has a frame if lr is still what that frame has, or has been set by a call of the stub's own.
std::optional<Stepper::Found> Stepper::leave_any_stub(Cursor& cursor, const Blob& blob, const Stub* stub) {
  constexpr std::uint64_t largest_stub_frame = 8192;
  const std::uint64_t sp = cursor.registers.sp();
  const std::uint64_t fp = cursor.registers.get(reg::fp).value_or(0);
  const std::uint64_t lr = reg::without_signature(cursor.registers.get(reg::lr).value_or(0));
  const std::uint64_t saved_lr =
      fp - sp < largest_stub_frame ? reg::without_signature(cursor.stack.read(fp + 8).value_or(0)) : 0;
  const bool has_called = !cursor.was_interrupted || (stub != nullptr ? stub->contains(lr) : blob.contains(lr));
  // Native code calls some stubs too.
  const auto any_caller = [&](const Caller& caller) {
    return !cache_.contains(caller.pc) && follows_call(caller.pc) ? Found(caller) : checked(caller);
  };
  if (has_called && blob.frame_size > 0) {
    if (const Found caller = above(cursor, sp + blob.frame_size)) return caller;
  }
  // Some make a call without a frame.
  if (has_called && (saved_lr == 0 || holds_return_address(cursor, sp, fp))) return Found();
  if (has_called || saved_lr == lr) return any_caller({saved_lr, fp + 16, cursor.stack.read(fp)});
  // On the way into the interpreter, an adapter notes its caller's sp before it makes room for arguments.
  const unsigned own = callers_sp_register(layout_);
  const bool has_noted_sp =
      blob.is_adapter() &&
      std::ranges::count(instructions_at(*context_.process, blob.start, (cursor.registers.pc() - blob.start) / 4),
                         0x9100'03e0 | own) > 0;
  return any_caller({lr, has_noted_sp ? cursor.registers.get(own).value_or(0) : sp, cursor.registers.get(reg::fp)});
}

}  // namespace sampler::unwind::hotspot
