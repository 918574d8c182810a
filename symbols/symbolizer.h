#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/module.h"

namespace sampler::symbols {

struct Naming {
  std::vector<SourceFrame> frames;  // never empty; the innermost inlined call first
  bool is_named = false;            // else the last frame is only a place, such as `libfoo.so+0x1a40`
};

// All that is known of each address. Nothing is kept: ask once for each, many at a time and in order.
std::vector<Naming> name_addresses(Module& module, std::span<const std::uint64_t> addresses);

// The module and the offset alone. Only what no debug file could name later gets its name: the vdso and PLT stubs.
Naming place_address(Module& module, std::uint64_t address);

}  // namespace sampler::symbols
