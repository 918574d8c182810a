#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/byte_reader.h"
#include "symbols/dwarf/die.h"

namespace sampler::symbols {

// Where the code of one unit's entries lies. Decoded here, as libdwarf 20210528 cannot do it for split DWARF.
class UnitAddresses {
 public:
  UnitAddresses() = default;
  explicit UnitAddresses(const Die& root);

  // For the entries of the split unit to which this, its skeleton, leads.
  UnitAddresses for_split_unit(const Die& skeleton, const Die& split_root) const;

  std::optional<std::uint64_t> address(const Die& die, Dwarf_Half attribute) const;

  // Less what the linker dropped.
  std::vector<AddressRange> ranges(const Die& die) const;

  static std::vector<AddressRange> read_list_v4(ByteReader list, std::uint64_t base);
  static std::vector<AddressRange> read_list_v5(ByteReader list, std::uint64_t base, Bytes addresses);

 private:
  unsigned version_ = 0;
  std::uint64_t base_ = 0;
  Bytes addresses_;               // from this unit's first
  Bytes lists_;                   // a whole section
  std::uint64_t list_table_ = 0;  // where this unit's offsets into it start
};

}  // namespace sampler::symbols
