#pragma once

#include <cstdint>

#include "symbols/dwarf/section.h"

namespace sampler::symbols {

bool is_package(const DwarfSections& sections);

// One split unit of a `.dwp` package, as if it were a `.dwo` file of its own. Empty if the package lacks it.
DwarfSections extract_split_unit(const DwarfSections& package, std::uint64_t split_id);

}  // namespace sampler::symbols
