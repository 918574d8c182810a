#include "unwind/runtimes/node/wasm_names.h"

#include "attach/base/byte_reader.h"

namespace sampler::unwind::node {
namespace {

using attach::ByteReader;
using Names = std::map<std::uint64_t, std::string>;

std::string read_name(ByteReader& reader) {
  constexpr std::size_t longest = 1024;
  const attach::Bytes letters = reader.take(reader.uleb());
  return {letters.begin(), letters.begin() + static_cast<std::ptrdiff_t>(std::min(letters.size(), longest))};
}

void add_exports(ByteReader section, Names& names) {
  constexpr unsigned function = 0;
  for (std::uint64_t left = section.uleb(); left > 0 && !section.at_end(); --left) {
    std::string name = read_name(section);
    const unsigned kind = section.byte();
    const std::uint64_t index = section.uleb();
    if (kind == function && section.ok() && !name.empty()) names.emplace(index, std::move(name));
  }
}

void add_own_names(ByteReader section, Names& names) {
  constexpr unsigned of_functions = 1;
  read_name(section);
  while (!section.at_end()) {
    const unsigned kind = section.byte();
    ByteReader part(section.take(section.uleb()));
    for (std::uint64_t left = kind == of_functions ? part.uleb() : 0; left > 0 && !part.at_end(); --left) {
      const std::uint64_t index = part.uleb();
      if (std::string name = read_name(part); !name.empty()) names[index] = std::move(name);
    }
  }
}

}  // namespace

Names read_wasm_names(const attach::Process& process, std::uint64_t address, std::uint64_t size) {
  enum Section : std::uint8_t { custom = 0, exports = 7 };
  constexpr std::uint64_t largest_section = 32U << 20;
  constexpr int most_sections = 64;
  Names names;
  std::uint64_t at = 8;
  for (int count = 0; at < size && count < most_sections; ++count) {
    const std::vector<std::uint8_t> start = process.read_bytes(address + at, 16);
    ByteReader header(start);
    const unsigned kind = header.byte();
    const std::uint64_t length = header.uleb() & UINT32_MAX;
    at += header.offset();
    const bool has_names = kind == custom && read_name(header) == "name";
    if (has_names || kind == exports) {
      const std::vector<std::uint8_t> section =
          process.read_bytes(address + at, std::min({length, size - at, largest_section}));
      (has_names ? add_own_names : add_exports)(ByteReader(section), names);
    }
    at += length;
  }
  return names;
}

}  // namespace sampler::unwind::node
