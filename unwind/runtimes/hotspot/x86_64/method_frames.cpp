// The part of `Stepper` for the frame of a method that is being built or removed.
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/x86_64/byte_pattern.h"
#include "unwind/x86_64/generated_frames.h"

namespace sampler::unwind::hotspot {
namespace {

namespace reg = attach::reg;

constexpr std::uint8_t pop_rbp = 0x5d;

// A compiled method polls for a safepoint after it has removed its frame.
bool only_returns(attach::Bytes code) {
  const std::size_t size = code.size();
  const auto skip = [&](std::initializer_list<std::uint8_t> start, std::size_t length) {
    if (code.size() > length && find_pattern(code, start) == 0) code = code.subspan(length);
  };
  skip({0x49, 0x3b, 0x67}, 4);  // cmp poll(%r15), %rsp
  skip({0x49, 0x3b, 0xa7}, 7);
  // jb: what it has compared was the reserved part of the stack
  if (find_pattern(code, {0x0f, 0x82}) == 0 && code.size() == size - 7) return true;
  skip({0x0f, 0x87}, 6);        // ja poll
  skip({0x4d, 0x8b, 0x97}, 7);  // JDK 11: mov page(%r15), %r10
  skip({0x49, 0xba}, 10);       // JDK 8: movabs $page, %r10
  skip({0x41, 0x85, 0x02}, 3);  // test %eax, (%r10)
  skip({0x85, 0x05}, 6);        // JDK 8: test %eax, page(%rip)
  return !code.empty() && code[0] == 0xc3;
}

}  // namespace

// As `above`, if rbp is still the caller's.
Stepper::Found Stepper::frameless(Cursor& cursor, std::uint64_t sp) {
  return checked({cursor.stack.read(sp - 8).value_or(0), sp, cursor.registers.get(reg::fp)});
}

// While a frame is built, rbx is its method and r13 its caller's sp. While it is removed, rbx is that sp.
std::optional<Stepper::Found> Stepper::leave_unfinished(Cursor& cursor, const CodeCache::Codelet& codelet,
                                                        Frames& frames) {
  const attach::Registers& registers = cursor.registers;
  const std::uint64_t pc = registers.pc();
  const std::uint64_t sp = registers.sp();
  const std::uint64_t fp = registers.get(reg::fp).value_or(0);
  const std::uint64_t rbx = registers.get(reg::rbx).value_or(0);
  const std::uint64_t r13 = registers.get(reg::r13).value_or(0);
  constexpr std::size_t longest_exit = 8;
  const std::vector<std::uint8_t> last = code_at(pc - longest_exit, longest_exit + 2);
  // leave; pop %r13
  if (const std::size_t at = find_pattern(last, {0xc9, 0x41, 0x5d}); at < longest_exit)
    return checked({at + 1 == longest_exit ? cursor.stack.read(sp).value_or(0) : r13, rbx, fp});
  // Compiled code uses rbp for anything, so that may still be the frame of a method further out.
  const auto unless_own = [&]() -> std::optional<Found> {
    if (fp - sp <= largest_frame && !holds_return_address(cursor, sp, fp - layout_.fixed_slots()))
      return std::nullopt;
    return Found();
  };
  if (!codelet.is_method_entry) return unless_own();

  // push %rax; push %rbp; mov %rsp, %rbp. Before these, rax has the return address while the locals are pushed.
  const std::uint64_t start =
      codelet.start + find_pattern(code_at(codelet.start, std::min(codelet.end - codelet.start, largest_frame)),
                                   {0x50, 0x55, 0x48, 0x8b, 0xec});
  const bool has_frame = pc >= start + 5;
  if (has_frame && fp - method_slot >= sp) return unless_own();
  if (const auto method = methods_.find(rbx)) frames.push_back(interpreted_frame(method, 0, cursor.time));
  Found caller = has_frame ? above(cursor, fp + 16) : frameless(cursor, pc == start + 2 ? sp + 16 : sp + 8);
  if (!caller && pc <= start) caller = checked({registers.get(reg::rax).value_or(0), 0, fp});
  if (caller) caller->sp = std::max(r13, sp + 8);
  return caller;
}

std::optional<Stepper::Found> Stepper::leave_prologue_or_epilogue(Cursor& cursor, const Blob& blob) {
  constexpr std::size_t longest_prologue = 256;
  const std::uint64_t pc = cursor.registers.pc();
  const std::uint64_t sp = cursor.registers.sp();
  if (pc <= blob.entry && blob.entry - blob.start < longest_prologue) return frameless(cursor, sp + 8);
  if (pc - blob.entry < longest_prologue && (pc < blob.frame_complete || pc - blob.entry < 24)) {
    const FrameShape shape = shape_from_prologue(code_at(blob.entry, longest_prologue), pc - blob.entry);
    // Nothing changes rbp before it is saved, but for the copy of sp that a native method makes.
    if (shape.sp && !shape.fp && (*shape.sp < blob.frame_size || shape.callee_saved[0] == FrameShape::in_register))
      return frameless(cursor, sp + *shape.sp);
    if (shape.sp && *shape.sp < blob.frame_size) return above(cursor, sp + *shape.sp);
  }
  const std::vector<std::uint8_t> next = code_at(pc, 24);
  if (!next.empty() && next[0] == pop_rbp && only_returns(attach::slice(next, 1))) return above(cursor, sp + 16);
  if (!only_returns(next)) return std::nullopt;
  return frameless(cursor, sp + 8);
}

}  // namespace sampler::unwind::hotspot
