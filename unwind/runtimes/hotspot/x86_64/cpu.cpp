#include "unwind/runtimes/hotspot/cpu.h"

#include "attach/base/byte_reader.h"
#include "attach/target/registers.h"
#include "unwind/x86_64/byte_pattern.h"
#include "unwind/x86_64/frame_shape.h"

namespace sampler::unwind::hotspot {

const unsigned bytecode_register = attach::reg::r13;
const unsigned thread_register = attach::reg::r15;
const bool knows_colours = true;

std::uint64_t bytecode_slot_in(int version) { return version == 8 ? 56 : 64; }

// push %rbp; mov %rsp, %rbp
std::optional<std::uint64_t> frame_complete_in(attach::Bytes code) {
  const std::initializer_list<std::uint8_t> enter = {0x55, 0x48, 0x8b, 0xec};
  const std::size_t at = find_pattern(code, enter);
  return at < code.size() ? std::optional(at + enter.size()) : std::nullopt;
}

// mov ENTRY(%r15), %rsp
std::uint64_t entry_in_thread(attach::Bytes barrier) {
  return attach::ByteReader(barrier, find_pattern(barrier, {0x49, 0x8b, 0xa7}) + 3).read<std::uint32_t>();
}

// test %eax, (register)
bool starts_with_poll(attach::Bytes code) {
  attach::ByteReader reader(code, find_pattern(code, {0x41}) == 0 ? 1 : 0);
  return reader.byte() == 0x85 && reader.byte() < 8;
}

std::optional<Instruction> instruction_in(attach::Bytes code, std::uint64_t address) {
  using Flow = Instruction::Flow;
  thread_local InstructionDecoder decoder;
  const auto effect = decoder.decode(code, address, {});
  if (!effect) return std::nullopt;
  const Flow flow = effect->flow == Effect::Flow::next || effect->flow == Effect::Flow::padding ? Flow::next
                    : effect->flow == Effect::Flow::call                                        ? Flow::call
                    : effect->flow == Effect::Flow::branch                                      ? Flow::branch
                                                                                                : Flow::other;
  return Instruction{effect->end, flow, effect->target};
}

}  // namespace sampler::unwind::hotspot
