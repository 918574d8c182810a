#pragma once

#include <functional>
#include <set>

#include "symbols/elf/symbol_table.h"

// A symbol table shows two names of one function just as it shows two functions that were merged.
namespace sampler::symbols {

// Gold may merge too, and drops the local symbols of the copies that it drops.
enum class Linker : std::uint8_t { unknown, merges_nothing, may_merge, gold };

// By what it has left in either file. `debug_file` may be null.
Linker linker_of(const ElfFile& file, const ElfFile* debug_file);

// Of some names, those that debug information has a definition of; none if that cannot be told.
using DefinedNames = std::function<std::set<std::string>(const std::vector<std::string>& names)>;

// Of the symbols of one piece of code, best first, one for each function that they stand for.
std::vector<SourceFrame> without_aliases(std::span<const SymbolTable::Entry> symbols, Linker linker,
                                         const DefinedNames& defined_among);

}  // namespace sampler::symbols
