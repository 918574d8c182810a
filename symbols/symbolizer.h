#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/module_names.h"

namespace sampler::symbols {

// All that is known of each address. Nothing is kept: ask once for each, many at a time and in order.
std::vector<Naming> name_addresses(ModuleNames& module, std::span<const std::uint64_t> addresses);

// The module and the offset alone. Only what no debug file could name later gets its name: the vdso, PLT stubs and
// managed code.
Naming place_address(ModuleNames& module, std::uint64_t address);

}  // namespace sampler::symbols
