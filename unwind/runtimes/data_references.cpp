#include "unwind/runtimes/data_references.h"

#include <array>

#include "attach/base/byte_reader.h"

namespace sampler::unwind {

// lea, or a mov of 64 bits in either direction, with distance(%rip)
std::vector<std::uint64_t> x86_64_references(attach::Bytes code, std::uint64_t address) {
  constexpr std::size_t size = 7;
  std::vector<std::uint64_t> found;
  for (std::size_t at = 0; at + size <= code.size(); ++at) {
    const bool moves = code[at + 1] == 0x8d || code[at + 1] == 0x8b || code[at + 1] == 0x89;
    if ((code[at] & 0xfb) == 0x48 && moves && (code[at + 2] & 0xc7) == 5)
      found.push_back(address + at + size + attach::ByteReader(code, at + 3).extended<std::int32_t>());
  }
  return found;
}

// adrp, and then an add, or an ldr or str of 64 bits, that uses its result
std::vector<std::uint64_t> arm64_references(attach::Bytes code, std::uint64_t address) {
  std::vector<std::uint64_t> found;
  for (std::size_t at = 0; at + 8 <= code.size(); at += 4) {
    const auto [first, second] = attach::ByteReader(code, at).read<std::array<std::uint32_t, 2>>();
    if ((first & 0x9f00'0000) != 0x9000'0000 || (second >> 5 & 31) != (first & 31)) continue;
    const std::uint64_t pages = (first >> 5 & 0x7ffff) << 2 | (first >> 29 & 3);
    const std::uint64_t page = ((address + at) / 4096 + (pages ^ 0x10'0000) - 0x10'0000) * 4096;
    const std::uint64_t offset = second >> 10 & 0xfff;
    if ((second & 0xffc0'0000) == 0x9100'0000) found.push_back(page + offset);
    if ((second & 0xff80'0000) == 0xf900'0000) found.push_back(page + 8 * offset);
  }
  return found;
}

}  // namespace sampler::unwind
