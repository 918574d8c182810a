#pragma once

#include <functional>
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
constexpr int longest_chain = 32;

// If these codes are for a part of a function: the part that has run before it.
std::optional<RuntimeFunction> chained_to(Bytes codes);

// The rule at `offset` of a function, unless that is in an epilogue. None if the codes are damaged, or are chained
// and there is no `codes_at`.
std::optional<FrameRule> rule_from_unwind_codes(Bytes codes, std::uint64_t offset,
                                                const std::function<Bytes(std::uint32_t)>& codes_at = {});

// The rule if all that is left of `function` at `offset` is to pop registers and leave. `offset` must be the start
// of an instruction. `stays` tells which offsets outside `function` are another part of it.
std::optional<FrameRule> epilogue_rule(Bytes function, std::uint64_t offset,
                                       const std::function<bool(std::uint64_t)>& stays = {});

// For a function that has not touched the stack.
FrameRule leaf_rule();

}  // namespace sampler::symbols
