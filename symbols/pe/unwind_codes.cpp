#include "symbols/pe/unwind_codes.h"

#include <array>

#include "attach/target/registers.h"

namespace sampler::symbols {
namespace {

namespace reg = attach::x86_64;

// As instructions number them.
constexpr std::array<std::uint8_t, 16> registers = {reg::rax, reg::rcx, reg::rdx, reg::rbx, reg::rsp, reg::rbp,
                                                    reg::rsi, reg::rdi, reg::r8,  reg::r9,  reg::r10, reg::r11,
                                                    reg::r12, reg::r13, reg::r14, reg::r15};

// Takes a frame down, from its lowest address up to the return address.
struct Frame {
  std::uint8_t base = reg::sp;
  std::int64_t base_offset = 0;  // from the register to the lowest address
  std::int64_t height = 0;
  std::int64_t floor = 0;  // the height from which the present codes count the slots that they name
  std::vector<SavedRegister> saved;
  std::vector<SavedRegister> popped;
  bool was_interrupted = false;

  static SavedRegister slot(unsigned number, std::int64_t place) {
    return {registers[number], {ValueRule::Kind::at_cfa, 0, place}};
  }
  void save(unsigned number, std::int64_t place) { saved.push_back(slot(number, floor + place)); }
  void pop(unsigned number) { popped.push_back(slot(number, std::exchange(height, height + 8))); }

  // Slots count from the frame register, and what was pushed after that was set lies below it.
  void rest_on(unsigned number, std::int64_t offset) {
    base = registers[number];
    base_offset = -offset;
    for (SavedRegister& one : popped) one.rule.offset -= height;
    for (SavedRegister& one : saved) one.rule.offset -= floor;
    height = floor = 0;
  }

  // The processor or the kernel has put rip, cs, the flags and rsp here.
  void take_machine_frame(bool has_error_code) {
    height += has_error_code ? 8 : 0;
    popped.push_back(slot(4, height + 24));
    was_interrupted = true;
  }

  FrameRule rule() && {
    const std::int64_t cfa = height + 8;
    saved.insert(saved.end(), popped.begin(), popped.end());
    for (SavedRegister& one : saved) one.rule.offset -= cfa;
    return {{ValueRule::Kind::is_register, base, base_offset + cfa},
            {ValueRule::Kind::at_cfa, 0, -8},
            std::move(saved),
            was_interrupted,
            reg::callee_saved | 1U << reg::rsi | 1U << reg::rdi};
  }
};

// Undoes what the prologue has done by `offset`. False if the codes are damaged.
bool undo(Bytes codes, std::uint64_t offset, Frame& frame) {
  enum Operation {
    push,
    allocate_large,
    allocate_small,
    set_frame,
    save,
    save_far,
    epilogue,
    save_xmm = 8,
    save_xmm_far,
    machine_frame
  };
  // .NET's own, for a frame pointer more than 240 bytes above sp.
  constexpr unsigned set_frame_far = 11;
  ByteReader header(codes);
  const auto [version, prologue_size, count, pointer] = header.read<std::array<std::uint8_t, 4>>();
  ByteReader reader(header.take(2 * count));
  if (!header.ok() || ((version & 7) != 1 && (version & 7) != 2)) return false;

  frame.floor = frame.height;
  for (Frame not_yet; !reader.at_end();) {
    Frame& changed = reader.byte() <= offset ? frame : not_yet;
    const std::uint8_t code = reader.byte();
    const unsigned detail = code >> 4;
    const auto narrow = [&] { return 8 * std::int64_t{reader.read<std::uint16_t>()}; };
    const auto wide = [&] { return std::int64_t{reader.read<std::uint32_t>()}; };
    switch (code & 15) {
      case push: changed.pop(detail); break;
      case allocate_large: changed.height += detail == 0 ? narrow() : wide(); break;
      case allocate_small: changed.height += 8 * detail + 8; break;
      case set_frame: changed.rest_on(pointer & 15, pointer & 0xf0); break;
      case set_frame_far: changed.rest_on(pointer & 15, 16 * wide()); break;
      case save: changed.save(detail, narrow()); break;
      case save_far: changed.save(detail, wide()); break;
      case epilogue: break;
      case save_xmm: narrow(); break;
      case save_xmm_far: wide(); break;
      case machine_frame: changed.take_machine_frame(detail != 0); break;
      default: return false;
    }
  }
  return reader.ok();
}

// A jump through a register leaves the function only if it has the REX.W prefix, which compilers add for this.
bool leaves(Bytes function, std::uint64_t offset, const std::function<bool(std::uint64_t)>& stays) {
  ByteReader code(function, offset);
  std::uint8_t first = code.byte();
  const bool is_wide = (first & 0xf8) == 0x48;
  if (is_wide || first == 0xf3) first = code.byte();
  if (first == 0xc3 || first == 0xc2) return true;
  if (first == 0xff) {
    const std::uint8_t operand = code.byte();
    return operand == 0x25 || (is_wide && (operand >> 3 & 7) == 4);
  }
  if (first != 0xe9 && first != 0xeb) return false;
  const std::uint64_t distance = first == 0xe9 ? code.extended<std::int32_t>() : code.extended<std::int8_t>();
  const std::uint64_t target = code.offset() + distance;
  return code.ok() && (target == 0 || target >= function.size()) && !(stays && stays(target));
}

}  // namespace

std::optional<RuntimeFunction> chained_to(Bytes codes) {
  constexpr unsigned chained = 0x20;
  const auto [flags, prologue_size, count] = ByteReader(codes).read<std::array<std::uint8_t, 3>>();
  if ((flags & chained) == 0) return std::nullopt;
  return ByteReader(codes, 4 + 2 * (count + count % 2)).read<RuntimeFunction>();
}

std::optional<FrameRule> rule_from_unwind_codes(Bytes codes, std::uint64_t offset,
                                                const std::function<Bytes(std::uint32_t)>& codes_at) {
  Frame frame;
  for (int links = 0; links < longest_chain && undo(codes, links == 0 ? offset : UINT64_MAX, frame); ++links) {
    const auto earlier = chained_to(codes);
    if (!earlier) return std::move(frame).rule();
    codes = codes_at ? codes_at(earlier->unwind_codes) : Bytes();
  }
  return std::nullopt;
}

FrameRule leaf_rule() { return Frame().rule(); }

std::optional<FrameRule> epilogue_rule(Bytes function, std::uint64_t offset,
                                       const std::function<bool(std::uint64_t)>& stays) {
  Frame frame;
  while (!leaves(function, offset, stays)) {
    ByteReader code(function, offset);
    const std::uint8_t first = code.byte();
    const std::uint8_t operation = first == 0x41 ? code.byte() : first;
    if ((operation & 0xf8) != 0x58 || frame.popped.size() == registers.size()) return std::nullopt;
    frame.pop((operation & 7U) + (first == 0x41 ? 8 : 0));
    offset = code.offset();
  }
  return std::move(frame).rule();
}

}  // namespace sampler::symbols
