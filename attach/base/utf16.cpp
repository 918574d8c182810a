#include "attach/base/utf16.h"

#include <utf8/unchecked.h>

namespace sampler::attach {

std::string from_utf16(Bytes bytes) {
  std::string text;
  for (ByteReader reader(bytes); !reader.at_end();) {
    std::uint32_t point = reader.read<std::uint16_t>();
    const std::uint32_t next = ByteReader(reader).read<std::uint16_t>();
    if (point >> 10 == 0x36 && next >> 10 == 0x37)
      point = 0x10000 + ((point & 0x3ff) << 10 | (reader.read<std::uint16_t>() & 0x3ffU));
    utf8::unchecked::append(point, std::back_inserter(text));
  }
  return text;
}

std::string read_utf16(ByteReader& reader) {
  constexpr std::uint64_t longest = 4096;
  ByteReader start = reader;
  std::uint64_t length = 0;
  while (reader.read<std::uint16_t>() != 0) ++length;
  return from_utf16(start.take(2 * std::min(length, longest)));
}

}  // namespace sampler::attach
