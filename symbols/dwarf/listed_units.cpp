#include "symbols/dwarf/listed_units.h"

#include "symbols/byte_reader.h"
#include "symbols/dwarf/session.h"

namespace sampler::symbols {
namespace {

// Each abbreviation has a code, a tag, a byte, and then pairs of an attribute and its form.
bool may_refer_to_other_unit(ByteReader abbreviations) {
  while (abbreviations.uleb() != 0) {
    abbreviations.uleb();
    abbreviations.byte();
    for (std::uint64_t attribute = abbreviations.uleb(), form = abbreviations.uleb(); attribute != 0 || form != 0;
         attribute = abbreviations.uleb(), form = abbreviations.uleb()) {
      if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect) return true;
      if (form == DW_FORM_implicit_const) abbreviations.sleb();
    }
  }
  return !abbreviations.ok();
}

}  // namespace

// A table in the 64-bit format has a length that does not fit, and ends the list.
ListedUnits::ListedUnits(const DwarfSections& sections) {
  for (ByteReader tables(contents_of(sections, ".debug_aranges")); !tables.at_end();) {
    ByteReader table(tables.take(tables.read<std::uint32_t>()));
    const auto version = table.read<std::uint16_t>();
    const std::uint64_t unit = table.read<std::uint32_t>();
    const auto address_and_segment_size = table.read<std::uint16_t>();
    table.take(4);
    while (version == 2 && address_and_segment_size == 8 && !table.at_end()) {
      const auto start = table.read<std::uint64_t>();
      const auto size = table.read<std::uint64_t>();
      if (start != 0 && size != 0) ranges_.push_back({{start, start + size}, unit});
    }
  }
  // Of units that share their code, the first counts, as it does in a search of all.
  std::ranges::sort(ranges_, {}, [](const Range& range) { return std::pair(range.start, range.unit); });
  const auto have_one_start = [](const Range& one, const Range& other) { return one.start == other.start; };
  ranges_.erase(std::unique(ranges_.begin(), ranges_.end(), have_one_start), ranges_.end());
}

std::optional<std::uint64_t> ListedUnits::find(std::uint64_t address) const {
  const Range* range = find_holder(ranges_, address);
  return range != nullptr ? std::optional(range->unit) : std::nullopt;
}

DwarfSections isolate_unit(const DwarfSections& sections, std::uint64_t header) {
  const Bytes all = contents_of(sections, ".debug_info");
  const Bytes unit = slice(all, header, 4 + std::uint64_t{ByteReader(all, header).read<std::uint32_t>()});
  const bool is_version_5 = ByteReader(unit, 4).read<std::uint16_t>() >= 5;
  const auto abbreviations = ByteReader(unit, is_version_5 ? 8 : 6).read<std::uint32_t>();
  if (unit.empty() || may_refer_to_other_unit(ByteReader(contents_of(sections, ".debug_abbrev"), abbreviations)))
    return {};
  DwarfSections isolated = sections;
  for (DwarfSection& section : isolated) {
    if (section.name == ".debug_info") section = {section.name, 0, unit.size(), [unit] { return unit; }};
  }
  return isolated;
}

}  // namespace sampler::symbols
