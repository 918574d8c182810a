#pragma once

#include <array>
#include <optional>
#include <vector>

#include "attach/target/copy_link.h"

namespace sampler::attach {

// As a field: where a piece was copied from. Not for the start, a stack frame or an item of an array.
constexpr std::uint64_t own_address = 0 - sizeof(CopyPiece);

// Which of a runtime's memory the kernel is to copy with each sample, so that a `CaptureReader` can read it later
// and needs no stop. A plan that leaves something out costs stops, and can never cause a wrong frame.
struct CopyPlan {
  std::vector<CopyLink> links;
  std::optional<unsigned> start_register;
};

// The addresses of a runtime's records of one thread, followed by zeros.
using CopyRoots = std::array<std::uint64_t, most_copy_roots>;

}  // namespace sampler::attach
