#include "symbols/dwarf/package.h"

#include <algorithm>

#include "symbols/byte_reader.h"

namespace sampler::symbols {
namespace {

// DWARF 5, section 7.3.5. GNU's version 2 came first, and has macros where version 5 has range lists.
std::string_view section_of_column(std::uint32_t column, std::uint32_t version) {
  switch (column) {
    case 1: return ".debug_info.dwo";
    case 3: return ".debug_abbrev.dwo";
    case 6: return ".debug_str_offsets.dwo";
    case 8: return version >= 5 ? ".debug_rnglists.dwo" : "";
    default: return "";
  }
}

DwarfSection part_of(std::string_view name, Bytes bytes) {
  return {std::string(name), 0, bytes.size(), [bytes] { return bytes; }};
}

}  // namespace

bool is_package(const DwarfSections& sections) { return !contents_of(sections, ".debug_cu_index").empty(); }

DwarfSections extract_split_unit(const DwarfSections& package, std::uint64_t split_id) {
  ByteReader reader(contents_of(package, ".debug_cu_index"));
  const auto version = reader.read<std::uint32_t>();
  const std::uint64_t columns = reader.read<std::uint32_t>();
  const std::uint64_t units = reader.read<std::uint32_t>();
  const std::uint64_t slots = reader.read<std::uint32_t>();
  ByteReader ids(reader.take(slots * 8));
  ByteReader rows(reader.take(slots * 4));
  ByteReader kinds(reader.take(columns * 4));
  const Bytes offsets = reader.take(units * columns * 4);
  const Bytes sizes = reader.take(units * columns * 4);

  std::uint64_t row = 0;
  while (row == 0 && !ids.at_end()) {
    const auto candidate = rows.read<std::uint32_t>();
    if (ids.read<std::uint64_t>() == split_id) row = candidate;
  }
  if (row == 0 || !reader.ok()) return {};

  DwarfSections unit = {part_of(".debug_str.dwo", contents_of(package, ".debug_str.dwo"))};
  for (std::uint64_t cell = (row - 1) * columns * 4; !kinds.at_end(); cell += 4) {
    const std::string_view name = section_of_column(kinds.read<std::uint32_t>(), version);
    if (name.empty() || !contents_of(unit, name).empty()) continue;
    unit.push_back(part_of(name, slice(contents_of(package, name), ByteReader(offsets, cell).read<std::uint32_t>(),
                                       ByteReader(sizes, cell).read<std::uint32_t>())));
  }
  return unit;
}

}  // namespace sampler::symbols
