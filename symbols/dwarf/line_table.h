#pragma once

#include <cstdint>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/byte_reader.h"

namespace sampler::symbols {

// The line program of one unit, decoded here because libdwarf 20210528 gives some DWARF 5 rows the wrong file.
class LineTable {
 public:
  struct Row {
    std::uint64_t start = 0;
    std::uint32_t file = 1;
    std::uint32_t line = 1;
    std::uint32_t discriminator = 0;
  };

  // Reads the program at `offset` in `.debug_line`, up to any damage.
  LineTable(Bytes section, std::uint64_t offset);

  const Row* find(std::uint64_t address) const;

  // The number by which rows, and inlined calls, mean the first file of the list.
  unsigned first_file() const { return version_ >= 5 ? 0 : 1; }
  std::size_t size() const { return size_; }

 private:
  struct Sequence : AddressRange {
    std::vector<Row> rows;
  };
  class Machine;

  std::vector<Sequence> sequences_;
  unsigned version_ = 0;
  std::size_t size_ = 0;
};

}  // namespace sampler::symbols
