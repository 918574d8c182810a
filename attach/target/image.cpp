#include "attach/target/image.h"

#include <fmt/format.h>

#include "attach/base/byte_reader.h"

namespace sampler::attach {

std::string pdb_build_id(Bytes guid_and_age) {
  ByteReader reader(guid_and_age);
  const auto first = reader.read<std::uint32_t>();
  const auto middle = reader.read<std::array<std::uint16_t, 2>>();
  const Bytes last = reader.take(8);
  const auto age = reader.read<std::uint32_t>();
  if (!reader.ok()) return {};
  return fmt::format("{:08x}{:04x}{:02x}{:x}", first, fmt::join(middle, ""), fmt::join(last, ""), age);
}

}  // namespace sampler::attach
