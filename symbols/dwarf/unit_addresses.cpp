#include "symbols/dwarf/unit_addresses.h"

namespace sampler::symbols {
namespace {

std::uint64_t address_at(Bytes addresses, std::uint64_t index) {
  return ByteReader(addresses, index * sizeof(std::uint64_t)).read<std::uint64_t>();
}

// Linkers move what they drop to address 0 or 1.
void add_unless_dropped(std::vector<AddressRange>& ranges, std::uint64_t start, std::uint64_t end) {
  if (start > 1 && end > start) ranges.push_back({start, end});
}

}  // namespace

UnitAddresses::UnitAddresses(const Die& root)
    : version_(root.version()),
      lists_(root.session().contents(version_ >= 5 ? ".debug_rnglists" : ".debug_ranges")),
      list_table_(root.section_offset(DW_AT_rnglists_base).value_or(0)) {
  const auto first = root.section_offset(version_ >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
  if (first) addresses_ = slice(root.session().contents(".debug_addr"), *first);
  base_ = address(root, DW_AT_low_pc).value_or(0);
}

UnitAddresses UnitAddresses::for_split_unit(const Die& skeleton, const Die& split_root) const {
  constexpr std::uint64_t list_header_size = 12;
  UnitAddresses split = *this;
  split.list_table_ = list_header_size;
  split.lists_ = version_ >= 5 ? split_root.session().contents(".debug_rnglists.dwo")
                               : slice(lists_, skeleton.section_offset(DW_AT_GNU_ranges_base).value_or(0));
  return split;
}

std::optional<std::uint64_t> UnitAddresses::address(const Die& die, Dwarf_Half attribute) const {
  const auto value = die.address(attribute);
  if (!value) return std::nullopt;
  return value->is_index ? address_at(addresses_, value->number) : value->number;
}

std::vector<AddressRange> UnitAddresses::ranges(const Die& die) const {
  if (const auto low = address(die, DW_AT_low_pc)) {
    const auto high = address(die, DW_AT_high_pc);
    const auto size = high ? std::nullopt : die.number(DW_AT_high_pc);
    std::vector<AddressRange> found;
    add_unless_dropped(found, *low, high.value_or(*low + size.value_or(0)));
    if (high || size) return found;
  }
  auto list = die.section_offset(DW_AT_ranges);
  if (!list) return {};
  if (die.form(DW_AT_ranges) == DW_FORM_rnglistx) {
    list = list_table_ + ByteReader(lists_, list_table_ + *list * sizeof(std::uint32_t)).read<std::uint32_t>();
  }
  return version_ >= 5 ? read_list_v5(ByteReader(lists_, *list), base_, addresses_)
                       : read_list_v4(ByteReader(lists_, *list), base_);
}

std::vector<AddressRange> UnitAddresses::read_list_v4(ByteReader list, std::uint64_t base) {
  std::vector<AddressRange> ranges;
  for (;;) {
    const auto start = list.read<std::uint64_t>();
    const auto end = list.read<std::uint64_t>();
    if (!list.ok() || (start == 0 && end == 0)) return ranges;
    if (start == UINT64_MAX) {
      base = end;
    } else {
      add_unless_dropped(ranges, base + start, base + end);
    }
  }
}

std::vector<AddressRange> UnitAddresses::read_list_v5(ByteReader list, std::uint64_t base, Bytes addresses) {
  std::vector<AddressRange> ranges;
  for (bool base_was_dropped = false;;) {
    const unsigned kind = list.byte();
    const bool is_indexed = kind >= DW_RLE_base_addressx && kind <= DW_RLE_startx_length;
    const auto read_address = [&] {
      return is_indexed ? address_at(addresses, list.uleb()) : list.read<std::uint64_t>();
    };
    if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length) return ranges;
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
      base = read_address();
      base_was_dropped = base == 0;
    } else if (kind == DW_RLE_offset_pair) {
      const std::uint64_t start = base + list.uleb();
      const std::uint64_t end = base + list.uleb();
      if (!base_was_dropped) add_unless_dropped(ranges, start, end);
    } else {
      const std::uint64_t start = read_address();
      add_unless_dropped(
          ranges, start,
          kind == DW_RLE_start_end || kind == DW_RLE_startx_endx ? read_address() : start + list.uleb());
    }
  }
}

}  // namespace sampler::symbols
