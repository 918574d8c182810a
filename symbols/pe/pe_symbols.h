#pragma once

#include "symbols/pe/pe_file.h"

// Each list is in order, has one name for each address, and lets a name reach to the next or to its section's end.
namespace sampler::symbols {

// The COFF table, which MinGW's linker keeps.
std::vector<Symbol> read_coff_symbols(const PeFile& file);

std::vector<Symbol> read_exports(const PeFile& file);

}  // namespace sampler::symbols
