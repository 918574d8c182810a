#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/dwarf/section.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

class DieNames;
class DwarfSession;
class Unit;

// Functions, inlined calls and lines from DWARF 2 to 5. A unit is read when an address first falls in it.
class DebugInfo {
 public:
  explicit DebugInfo(std::vector<DwarfSection> sections);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  // The innermost inlined call first. The last frame has no name if only lines cover the address.
  std::vector<SourceFrame> frames_at(std::uint64_t address);

 private:
  struct UnitRange : AddressRange {
    std::uint64_t root = 0;
  };

  std::unique_ptr<DwarfSession> session_;
  std::unique_ptr<DieNames> names_;
  std::vector<UnitRange> ranges_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Unit>> units_;
  std::size_t lines_kept_ = 0;
};

}  // namespace sampler::symbols
