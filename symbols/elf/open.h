#pragma once

#include "symbols/debug_places.h"
#include "symbols/module.h"

// Each is null if there is no such ELF file, and always on Windows.
namespace sampler::symbols {

std::unique_ptr<Module> open_elf(ModuleId id, attach::FileBytes file, const ModuleLocation& where);

// Adds the files that are in the right place, but from another build, to `refused`.
std::unique_ptr<Module> find_elf(ModuleId id, const std::string& build_id, const ModuleLocation& where,
                                 std::vector<std::string>& refused);

}  // namespace sampler::symbols
