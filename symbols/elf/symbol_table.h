#pragma once

#include <optional>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "symbols/module.h"

namespace sampler::symbols {

// The code symbols of a file and of its debug files, one for each start address.
class SymbolTable {
 public:
  struct Entry : Symbol {
    bool has_size = true;  // else it is taken to end where the next symbol starts or its section ends
    std::uint8_t binding = 0;
  };

  // Any may be null. The rest must outlive the table.
  explicit SymbolTable(std::initializer_list<const ElfFile*> files);

  const Entry* find(std::uint64_t address) const;

  // `entry`, and the other symbols of just the same code, best first.
  std::vector<Entry> names_of(const Entry& entry) const;

  // From the end of the symbol below `address` to the start of the one above.
  AddressRange gap_around(std::uint64_t address) const;

 private:
  void add_symbols(const ElfFile& file);

  std::vector<Entry> entries_;
  std::vector<Entry> other_names_;
};

std::optional<AddressRange> find_export(const ElfFile& file, std::string_view name);

// See `Module::variables`.
Module::Variables find_variables(const ElfFile& file, std::string_view prefix);

}  // namespace sampler::symbols
