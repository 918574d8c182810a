#pragma once

#include <optional>

#include "symbols/dwarf/fde_index.h"
#include "symbols/frame_rule.h"

namespace sampler::symbols {

// The row of `fde` that covers `address`. None if the record is damaged.
std::optional<FrameRule> frame_rule_at(const Fde& fde, std::uint64_t address);

}  // namespace sampler::symbols
