#pragma once

#include <optional>

#include "symbols/address_range.h"
#include "symbols/dwarf/section.h"

namespace sampler::symbols {

// The units that `.debug_aranges` lists. libdwarf reads the root of every unit before the one that it is asked for,
// so these are given to it one at a time. The list is only a hint: Clang writes none, so a program that two
// compilers have built has half of one.
class ListedUnits {
 public:
  explicit ListedUnits(const DwarfSections& sections);

  // Where that unit's header lies.
  std::optional<std::uint64_t> find(std::uint64_t address) const;

 private:
  struct Range : AddressRange {
    std::uint64_t unit = 0;
  };

  std::vector<Range> ranges_;
};

// `sections` with only that unit in `.debug_info`. Empty if it may refer to another.
DwarfSections isolate_unit(const DwarfSections& sections, std::uint64_t header);

}  // namespace sampler::symbols
