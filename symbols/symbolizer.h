#pragma once

#include <cstdint>
#include <vector>

#include "symbols/module.h"

namespace sampler::symbols {

struct Naming {
  std::vector<SourceFrame> frames;  // never empty; the innermost inlined call first
  bool is_named = false;            // else the last frame is only a place, such as `libfoo.so+0x1a40`
};

// All that is known of an address. Nothing is kept: ask once for each, in address order where speed matters.
Naming name_address(Module& module, std::uint64_t address);

// The module and the offset alone, with no look at symbols or debug information.
Naming place_address(Module& module, std::uint64_t address);

}  // namespace sampler::symbols
