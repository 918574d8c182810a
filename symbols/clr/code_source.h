#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "symbols/source_frame.h"

namespace sampler::symbols {

// Gives a frame of the method in that row its file and first line, and its line too if the offset in its IL is
// known. Empty for an assembly that has no lines.
using LineFinder = std::function<void(std::uint32_t row, std::optional<std::uint32_t> il_offset, SourceFrame&)>;

// From `start` on, machine code was made from the IL at `offset` in `method`.
struct IlPlace {
  std::uint32_t start = 0;
  std::optional<std::uint32_t> offset;
  std::uint32_t method = 0;  // 0 unless it was inlined
};

// Where the instructions of one compiled method came from.
struct CodeSource {
  struct Method {
    std::uint32_t row = 0;
    LineFinder lines;
    // Only for one that was inlined. It has no name if that could not be read.
    SourceFrame frame;
    std::uint32_t caller = 0;  // earlier in the list
    std::optional<std::uint32_t> call_offset;
  };

  std::vector<Method> methods;  // the one that was compiled is first
  std::vector<IlPlace> places;  // by their starts

  // `frames` has that of the compiled method. Inlined ones are put before it.
  void operator()(std::uint32_t offset, std::vector<SourceFrame>& frames) const;
};

}  // namespace sampler::symbols
