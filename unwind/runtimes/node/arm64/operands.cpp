#include "unwind/runtimes/node/operands.h"

#include <algorithm>

#include "attach/base/byte_reader.h"

namespace sampler::unwind::node {
namespace {

constexpr std::uint32_t stack_pointer = 31;

std::vector<std::uint32_t> instructions_in(attach::Bytes code) {
  std::vector<std::uint32_t> instructions;
  for (attach::ByteReader reader(code); !reader.at_end();) instructions.push_back(reader.read<std::uint32_t>());
  return instructions;
}

constexpr std::uint32_t first_register(std::uint32_t instruction) { return instruction & 31; }
constexpr std::uint32_t second_register(std::uint32_t instruction) { return instruction >> 5 & 31; }
constexpr std::uint64_t number_in(std::uint32_t instruction) { return instruction >> 10 & 0xfff; }

}  // namespace

// ldr wA, [xB, #OFFSET], soon add wC, wA, #1, and soon str wC, [xB, #OFFSET]
std::optional<std::uint64_t> only_increment(attach::Bytes code) {
  constexpr std::ptrdiff_t soon = 8;
  const std::vector<std::uint32_t> all = instructions_in(code);
  const auto find_after = [&](auto from, std::uint32_t mask, std::uint32_t wanted) {
    const auto end = from + std::min(soon, all.end() - from);
    const auto found = std::find_if(from, end, [&](std::uint32_t each) { return (each & mask) == wanted; });
    return found != end ? found : all.end();
  };
  std::optional<std::uint64_t> offset;
  for (auto load = all.begin(); load != all.end(); ++load) {
    if ((*load & 0xffc0'0000) != 0xb940'0000) continue;
    const auto add = find_after(load, 0xffff'ffe0, 0x1100'0400 | first_register(*load) << 5);
    if (add == all.end() || find_after(add, UINT32_MAX, (*load & 0xffbf'ffe0) | first_register(*add)) == all.end())
      continue;
    if (offset && *offset != 4 * number_in(*load)) return std::nullopt;
    offset = 4 * number_in(*load);
  }
  return offset;
}

// and xA, x0, #MASK, where the mask has all bits from some one on
std::uint64_t mask_in(attach::Bytes code) {
  for (const std::uint32_t instruction : instructions_in(code)) {
    const std::uint32_t ones = (instruction >> 10 & 63) + 1;
    if ((instruction & 0xffc0'03e0) == 0x9240'0000 && (instruction >> 16 & 63) == ones)
      return UINT64_MAX << (64 - ones);
  }
  return 0;
}

// ldr xA, [xB, #OFFSET]
std::vector<std::uint64_t> loads_in(attach::Bytes code) {
  std::vector<std::uint64_t> offsets;
  for (const std::uint32_t instruction : instructions_in(code)) {
    if ((instruction & 0xffc0'0000) == 0xf940'0000 && second_register(instruction) != stack_pointer)
      offsets.push_back(8 * number_in(instruction));
  }
  return offsets;
}

}  // namespace sampler::unwind::node
