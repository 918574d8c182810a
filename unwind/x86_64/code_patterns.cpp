#include "unwind/code_patterns.h"

#include <algorithm>
#include <initializer_list>

#include "attach/target/registers.h"
#include "symbols/byte_reader.h"
#include "unwind/x86_64/frame_shape.h"

namespace sampler::unwind {
namespace {

using attach::Bytes;
using symbols::FrameRule;
using symbols::ValueRule;
namespace reg = attach::reg;

bool starts_with(Bytes code, std::initializer_list<std::uint8_t> pattern) {
  return code.size() >= pattern.size() && std::equal(pattern.begin(), pattern.end(), code.begin());
}

Bytes after_landing_pad(Bytes code) { return starts_with(code, {0xf3, 0x0f, 0x1e, 0xfa}) ? code.subspan(4) : code; }

// The length of the `call *operand` that `code` starts with, prefixes aside; 0 if it starts with something else.
std::size_t indirect_call_size(Bytes code) {
  if (code.size() < 2 || code[0] != 0xff || (code[1] >> 3 & 7) != 2) return 0;
  const unsigned mode = code[1] >> 6;
  if (mode == 3) return 2;
  const bool has_index_byte = (code[1] & 7) == 4;
  if (has_index_byte && code.size() < 3) return 0;
  const unsigned base = code[has_index_byte ? 2 : 1] & 7;
  const std::size_t displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
  return (has_index_byte ? 3 : 2) + displacement;
}

ValueRule at_cfa(std::int64_t offset) { return {ValueRule::Kind::at_cfa, 0, offset}; }

}  // namespace

const std::size_t signal_return_call = 7;
const std::int64_t frame_size_at_entry = 8;

std::optional<std::int64_t> direct_call_distance(Bytes code) {
  symbols::ByteReader reader(code, code.size() - 5);
  if (reader.byte() != 0xe8) return std::nullopt;
  return reader.read<std::int32_t>();
}

bool ends_with_call(Bytes code) {
  for (std::size_t size = 2; size <= std::min(code.size(), longest_call); ++size) {
    if (indirect_call_size(code.last(size)) == size) return true;
  }
  return direct_call_distance(code).has_value();
}

// mov $15, %rax; syscall
bool starts_signal_return(Bytes code) { return starts_with(code, {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}); }

// mov %rbx, %rsp
bool starts_fiber_exit(Bytes code) { return starts_with(after_landing_pad(code), {0x48, 0x89, 0xdc}); }

// xor %rdi, %rdi; call; hlt
bool starts_inner_fiber_exit(Bytes code) {
  code = after_landing_pad(code);
  return starts_with(code, {0x48, 0x31, 0xff, 0xe8}) && starts_with(symbols::slice(code, 8), {0xf4});
}

// hlt; ud2
bool runs_into_trap(Bytes code) {
  constexpr int longest_way = 8;
  thread_local InstructionDecoder decoder;
  for (int count = 0; count < longest_way; ++count) {
    if (starts_with(code, {0xf4}) || starts_with(code, {0x0f, 0x0b})) return true;
    const auto effect = decoder.decode(code, 0, {});
    if (!effect || (effect->flow != Effect::Flow::next && effect->flow != Effect::Flow::call)) break;
    code = code.subspan(effect->end);
  }
  return false;
}

// xor %ebp, %ebp (glibc); xor %rbp, %rbp (musl); mov %rsp, %rdi (glibc's loader)
bool starts_program(Bytes code) {
  code = after_landing_pad(code);
  return starts_with(code, {0x31, 0xed}) || starts_with(code, {0x48, 0x31, 0xed}) ||
         starts_with(code, {0x48, 0x89, 0xe7});
}

// test %rax, %rax; jl failed; jz child; ret; child: xor %ebp, %ebp
bool starts_new_thread(Bytes code, const attach::Registers& registers) {
  return registers.get(reg::rax) == 0U && starts_with(code, {0x48, 0x85, 0xc0, 0x7c}) &&
         starts_with(attach::slice(code, 5), {0x74, 0x01, 0xc3, 0x31, 0xed});
}

const FrameRule& signal_frame_rule() {
  static const FrameRule rule = [] {
    // sp points to a ucontext, whose registers follow its flags, link and stack.
    std::int64_t offset = 40;
    FrameRule made = {{ValueRule::Kind::is_register, reg::sp}, {}, {}, true};
    for (const std::uint8_t number :
         {reg::r8, reg::r9, reg::r10, reg::r11, reg::r12, reg::r13, reg::r14, reg::r15, reg::rdi, reg::rsi,
          reg::rbp, reg::rbx, reg::rdx, reg::rax, reg::rcx, reg::rsp}) {
      made.saved.push_back({number, at_cfa(offset)});
      offset += 8;
    }
    made.return_address = at_cfa(offset);
    return made;
  }();
  return rule;
}

const FrameRule* frame_pointer_rule() {
  static const FrameRule rule = {
      {ValueRule::Kind::is_register, reg::fp, 16},
      at_cfa(-8),
      {{reg::fp, at_cfa(-16)}, {reg::rbx}, {reg::r12}, {reg::r13}, {reg::r14}, {reg::r15}}};
  return &rule;
}

}  // namespace sampler::unwind
