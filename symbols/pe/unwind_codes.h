#pragma once

#include <optional>

#include "symbols/byte_reader.h"
#include "symbols/frame_rule.h"

// The x64 unwind data of PE files, which .NET uses on every system and for its JIT's code too.
namespace sampler::symbols {

struct RuntimeFunction {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
  std::uint32_t unwind_codes = 0;
};

constexpr std::size_t longest_unwind_codes = 4 + 2 * 255;

// The rule at `offset` of a function, unless that is in an epilogue. None if the codes are damaged or chained.
std::optional<FrameRule> rule_from_unwind_codes(Bytes codes, std::uint64_t offset);

// The rule if all that is left of `function` at `offset` is to pop registers and leave. `offset` must be the start
// of an instruction.
std::optional<FrameRule> epilogue_rule(Bytes function, std::uint64_t offset);

}  // namespace sampler::symbols
