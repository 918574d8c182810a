#pragma once

#include <string>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "symbols/elf/symbol_table.h"

namespace sampler::symbols {

// A stub through which a file calls a function that the loader finds.
struct PltEntry : AddressRange {
  std::string name;  // "memcpy@plt"
};

bool is_plt(const ElfSection& section);

// In address order.
std::vector<PltEntry> read_plt(const ElfFile& file, const SymbolTable& symbols);

}  // namespace sampler::symbols
