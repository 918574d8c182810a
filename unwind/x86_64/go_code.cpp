#include "unwind/go_code.h"

#include <algorithm>

#include "symbols/byte_reader.h"
#include "unwind/x86_64/byte_pattern.h"
#include "unwind/x86_64/frame_shape.h"

namespace sampler::unwind {
namespace {

// Where an instruction of `size` bytes at `address` points, if it ends with a distance.
std::uint64_t relative_target(attach::Bytes instruction, std::uint64_t address, std::uint64_t size) {
  return address + size + symbols::ByteReader(instruction, size - 4).extended<std::int32_t>();
}

// lea distance(%rip), %register. A closure that captures nothing is a constant that holds its function's address.
bool loads_closure(const symbols::Module& module, attach::Bytes code, std::uint64_t address,
                   std::uint64_t closure) {
  constexpr std::uint64_t size = 7;
  if (code.size() < size || (code[0] & 0xfb) != 0x48 || code[1] != 0x8d || (code[2] & 0xc7) != 5) return false;
  const std::uint64_t target = relative_target(code, address, size);
  return target == closure || symbols::ByteReader(module.code_at(target)).read<std::uint64_t>() == closure;
}

}  // namespace

GoPrologue read_go_prologue(attach::Bytes function, std::uint64_t offset) {
  constexpr int longest = 16;
  constexpr std::int32_t frame_record = 16;
  thread_local InstructionDecoder decoder;
  FrameShape shape;
  std::uint64_t at = 0;
  for (int count = 0; count < longest; ++count) {
    const auto effect = decoder.decode(symbols::slice(function, at), at, shape);
    if (!effect || effect->end > offset || !effect->after.sp) break;
    const bool checks_stack = effect->flow == Effect::Flow::branch && shape.sp == FrameShape::at_entry;
    if (effect->flow != Effect::Flow::next && effect->flow != Effect::Flow::padding && !checks_stack) break;
    // A call of Duff's device borrows rbp for a moment, below sp. Assembly may take it for good.
    if (shape.fp && effect->after.fp > shape.sp) break;
    if (shape.fp && effect->after.fp != shape.fp) return {shape.rule().value_or(symbols::FrameRule()).saved, false};
    shape = effect->after;
    at = effect->end;
  }
  if (shape.callee_saved[0] != frame_record) return {};
  return {shape.rule().value_or(symbols::FrameRule()).saved, shape.fp == frame_record};
}

std::vector<std::uint64_t> find_go_calls(const symbols::Module& module, symbols::AddressRange range,
                                         std::uint64_t callee, std::optional<std::uint64_t> closure) {
  constexpr std::uint64_t call_size = 5;
  constexpr std::uint64_t longest_setup = 512;
  const attach::Bytes code = symbols::slice(module.code_at(range.start), 0, range.end - range.start);
  std::vector<std::uint64_t> found;
  std::uint64_t passed_until = 0;
  for (std::uint64_t at = 0; at + call_size <= code.size(); ++at) {
    const attach::Bytes rest = code.subspan(at);
    if (closure && loads_closure(module, rest, range.start + at, *closure)) passed_until = at + longest_setup;
    if (rest[0] != 0xe8 || relative_target(rest, range.start + at, call_size) != callee) continue;
    if (!closure || at < passed_until) found.push_back(range.start + at + call_size);
    passed_until = 0;
  }
  return found;
}

// mov offset(%rsp), %rdi
std::optional<std::uint64_t> saved_goroutine_offset(attach::Bytes asmcgocall) {
  const std::initializer_list<std::uint8_t> load = {0x48, 0x8b, 0x7c, 0x24};
  const std::size_t at = find_pattern(asmcgocall, load) + load.size();
  return at < asmcgocall.size() && asmcgocall[at] >= 8 ? std::optional<std::uint64_t>(asmcgocall[at])
                                                       : std::nullopt;
}

}  // namespace sampler::unwind
