#pragma once

#include <cstdint>
#include <span>

#include "attach/target/snapshot.h"
#include "symbols/address_space.h"
#include "unwind/frame.h"
#include "unwind/frame_stepper.h"
#include "unwind/rule_cache.h"

namespace sampler::unwind {

// No stack within `attach::max_stack_bytes` has more.
constexpr std::size_t max_frames = attach::max_stack_bytes / sizeof(std::uint64_t);

struct Walk {
  WalkEnd end = WalkEnd::root;
  const attach::StackPiece* last_piece = nullptr;  // of the snapshot; null if the walk read none
  std::uint64_t read_end = 0;                      // how far it read in that piece, or tried to
  bool wants_stop = false;                         // a runtime needed the thread to be held
  bool left_stack = false;                         // for another, after `read_end`
  bool came_late = false;                          // a runtime may have freed code since the sample

  // Where the outermost frame ends; 0 if the walk did not get there on this stack.
  std::uint64_t root() const { return end == WalkEnd::root && !left_stack ? read_end : 0; }
};

// Replaces `frames` by those of `snapshot`, leaf first. Reads only the snapshot and the code of `space`.
// Each stepper is asked about each frame before the unwind tables are. A caller that cannot be shown to be one is
// left out, and the walk ends there.
Walk unwind(const attach::Snapshot& snapshot, const symbols::AddressSpace& space, RuleCache& cache, Frames& frames,
            std::span<FrameStepper* const> steppers = {});

}  // namespace sampler::unwind
