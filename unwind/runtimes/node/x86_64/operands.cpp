#include "unwind/runtimes/node/operands.h"

#include "attach/base/byte_reader.h"
#include "unwind/x86_64/byte_pattern.h"

namespace sampler::unwind::node {

using attach::ByteReader;

// addl $1, OFFSET(REGISTER), or incl OFFSET(REGISTER)
std::optional<std::uint64_t> only_increment(attach::Bytes code) {
  constexpr std::uint32_t largest_offset = 16U << 10;
  std::optional<std::uint64_t> found;
  for (std::size_t at = 0; at < code.size(); ++at) {
    ByteReader reader(code, at);
    const unsigned opcode = reader.byte();
    const unsigned operand = reader.byte();
    if ((opcode != 0x83 && opcode != 0xff) || (operand & 0xf8) != 0x80) continue;
    // The count has 32 bits. Node 20 also adds to one of 64 there.
    if (at > 0 && (code[at - 1] & 0xf8) == 0x48) continue;
    if (operand == 0x84 && reader.byte() != 0x24) continue;
    const auto offset = reader.read<std::uint32_t>();
    if (offset > largest_offset || (opcode == 0x83 && reader.byte() != 1) || !reader.ok()) continue;
    if (found && *found != offset) return std::nullopt;
    found = offset;
  }
  return found;
}

// and $MASK, %rdi
std::uint64_t mask_in(attach::Bytes code) {
  return ByteReader(code, find_pattern(code, {0x48, 0x81, 0xe7}) + 3).extended<std::int32_t>();
}

// mov or add OFFSET(REGISTER), REGISTER
std::vector<std::uint64_t> loads_in(attach::Bytes code) {
  std::vector<std::uint64_t> offsets;
  for (std::size_t at = 0; at + 4 <= code.size(); ++at) {
    if (code[at] == 0x48 && (code[at + 1] == 0x8b || code[at + 1] == 0x03) && code[at + 2] >> 6 == 1)
      offsets.push_back(code[at + 3]);
  }
  return offsets;
}

}  // namespace sampler::unwind::node
