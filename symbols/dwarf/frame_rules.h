#pragma once

#include <map>
#include <optional>

#include "symbols/dwarf/fde_index.h"
#include "symbols/frame_rule.h"

namespace sampler::symbols {

// The row of `fde` that covers `address`. None if the record is damaged.
std::optional<FrameRule> frame_rule_at(const Fde& fde, std::uint64_t address);

// The same for the records of one file. Many places share a row, and libdwarf is slow to find one.
class FrameRows {
 public:
  std::optional<FrameRule> at(const Fde& fde, std::uint64_t address);

 private:
  struct Row {
    std::uint64_t last = 0;  // that it is known to cover
    FrameRule rule;
  };

  std::map<std::pair<const std::uint8_t*, std::uint64_t>, Row> rows_;  // by their record and their start
};

}  // namespace sampler::symbols
