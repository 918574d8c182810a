#include "symbols/source_frame.h"

#include <array>

namespace sampler::symbols {

std::string_view name_of(CodeKind kind) {
  return std::array{"", "managed", "runtime", "kernel"}.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Tier tier) {
  return std::array{"", "tier0", "tier1", "osr", "precompiled", "interpreted", "baseline", "optimised", "c1", "c2"}
      .at(static_cast<std::size_t>(tier));
}

Naming stub_naming() { return {{{"[runtime stub]", "[runtime stub]"}}, true, {CodeKind::runtime}}; }

Naming dynamic_naming() { return {{{"[dynamic method]", "[dynamic method]"}}, true, {CodeKind::managed}}; }

}  // namespace sampler::symbols
