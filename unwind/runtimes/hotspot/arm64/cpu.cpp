#include "unwind/runtimes/hotspot/cpu.h"

#include "attach/base/byte_reader.h"
#include "unwind/arm64/frame_shape.h"

namespace sampler::unwind::hotspot {

const unsigned bytecode_register = 22;
const unsigned thread_register = 28;
const bool knows_colours = false;

std::uint64_t bytecode_slot_in(int version) { return version == 8 ? 56 : 72; }

std::optional<std::uint64_t> frame_complete_in(attach::Bytes /*code*/) { return std::nullopt; }

// ldr x8, [x28, #ENTRY]
std::uint64_t entry_in_thread(attach::Bytes barrier) {
  for (attach::ByteReader reader(barrier); !reader.at_end();) {
    const auto instruction = reader.read<std::uint32_t>();
    if ((instruction & 0xffc0'03ff) == 0xf940'0388) return 8 * std::uint64_t{instruction >> 10 & 0xfff};
  }
  return 0;
}

// ldr wzr, [register]
bool starts_with_poll(attach::Bytes code) {
  return (attach::ByteReader(code).read<std::uint32_t>() & 0xffff'fc1f) == 0xb940'001f;
}

std::optional<Instruction> instruction_in(attach::Bytes code, std::uint64_t address) {
  using Flow = Instruction::Flow;
  if (code.size() < 4) return std::nullopt;
  const Effect effect = effect_of(attach::ByteReader(code).read<std::uint32_t>(), {});
  const Flow flow = effect.flow == Effect::Flow::next     ? Flow::next
                    : effect.flow == Effect::Flow::call   ? Flow::call
                    : effect.flow == Effect::Flow::branch ? Flow::branch
                                                          : Flow::other;
  const bool has_target = effect.flow == Effect::Flow::branch || effect.flow == Effect::Flow::jump;
  return Instruction{
      address + 4, flow,
      has_target ? std::optional(address + 4 * static_cast<std::uint64_t>(effect.distance)) : std::nullopt};
}

}  // namespace sampler::unwind::hotspot
