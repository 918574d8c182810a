#include "unwind/code_patterns.h"

#include "attach/target/registers.h"
#include "symbols/byte_reader.h"

namespace sampler::unwind {
namespace {

using attach::Bytes;
using symbols::FrameRule;
using symbols::ValueRule;
namespace reg = attach::reg;

constexpr std::size_t width = 4;

std::uint32_t instruction_at(Bytes code, std::uint64_t offset) {
  return symbols::ByteReader(code, offset).read<std::uint32_t>();
}

// Landing pads and `nop` are hints.
std::uint32_t first_after_hint(Bytes code) {
  return instruction_at(code, (instruction_at(code, 0) & 0xffff'f01f) == 0xd503'201f ? width : 0);
}

}  // namespace

const std::size_t signal_return_call = width;
const std::int64_t frame_size_at_entry = 0;

// bl
std::optional<std::int64_t> direct_call_distance(Bytes code) {
  const std::uint32_t last = instruction_at(code, code.size() - width);
  if (last >> 26 != 0x25) return std::nullopt;
  return std::int64_t{static_cast<std::int32_t>(last << 6) >> 4} - 4;
}

// `blr`, and its forms that authenticate the target
bool ends_with_call(Bytes code) {
  return (instruction_at(code, code.size() - width) & 0xfeff'f000) == 0xd63f'0000 ||
         direct_call_distance(code).has_value();
}

// mov x8, #139; svc #0
bool starts_signal_return(Bytes code) {
  return instruction_at(code, 0) == 0xd280'1168 && instruction_at(code, width) == 0xd400'0001;
}

// mov x0, x19
bool starts_fiber_exit(Bytes code) { return first_after_hint(code) == 0xaa13'03e0; }

// mov x0, #0; bl
bool starts_inner_fiber_exit(Bytes code) {
  return instruction_at(code, 0) == 0xd280'0000 && direct_call_distance(symbols::slice(code, width, width));
}

// Nothing is concluded from that here, where sp is always aligned.
bool runs_into_trap(Bytes /*code*/) { return false; }

// mov x29, #0; mov x0, sp (glibc's older loaders)
bool starts_program(Bytes code) {
  return first_after_hint(code) == 0xd280'001d || first_after_hint(code) == 0x9100'03e0;
}

bool starts_new_thread(Bytes /*code*/, const attach::Registers& /*registers*/) { return false; }

const FrameRule& signal_frame_rule() {
  static const FrameRule rule = [] {
    // sp points to a siginfo and a ucontext, whose registers follow its flags, link, stack, mask and fault address.
    constexpr std::int64_t first = 128 + 176 + 8;
    FrameRule made = {
        {ValueRule::Kind::is_register, reg::sp}, {ValueRule::Kind::at_cfa, 0, first + 8 * reg::pc}, {}, true};
    for (std::uint8_t number = 0; number <= reg::sp; ++number)
      made.saved.push_back({number, {ValueRule::Kind::at_cfa, 0, first + 8 * number}});
    return made;
  }();
  return rule;
}

// The pair that x29 points at may lie anywhere in its frame, so it does not give the caller's sp.
const FrameRule* frame_pointer_rule() { return nullptr; }

}  // namespace sampler::unwind
