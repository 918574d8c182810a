#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbols/dwarf/debug_info.h"
#include "symbols/helper_process.h"

namespace sampler::symbols {

// A `DebugInfo` in a process of its own. A damaged file can crash libdwarf or keep it busy for ever, and that must
// cost only this file's lines and inlined calls.
class IsolatedDebugInfo {
 public:
  // `open` is called in that process.
  explicit IsolatedDebugInfo(std::function<DwarfFiles()> open);

  struct Answer {
    std::vector<std::vector<SourceFrame>> frames;  // for each address
    std::vector<std::string> problems;
  };

  // None if the process died or gave no answer in time.
  std::optional<Answer> frames_at(std::span<const std::uint64_t> addresses);

  void warm_up() { helper_.warm_up(); }

 private:
  HelperProcess helper_;
};

}  // namespace sampler::symbols
