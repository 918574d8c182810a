#pragma once

#include "attach/target/process.h"
#include "symbols/pe/pe_file.h"

namespace sampler::symbols {

// The runtime's reservation for code may lie below the program, but no other file does. Null if there is none.
const attach::Region* find_program(const attach::MemoryMap& map);

// The runtime unpacks each assembly of a compressed bundle into anonymous memory. Where the one with this code
// begins.
std::optional<std::uint64_t> find_unpacked_assembly(const attach::Process& process, const attach::Region& code);

// Laid out as its file was. Null unless it has precompiled code.
std::shared_ptr<const PeFile> copy_unpacked_assembly(const attach::Process& process, std::uint64_t base);

}  // namespace sampler::symbols
