#pragma once

#include "unwind/frame_stepper.h"
#include "unwind/locator.h"

// A Go thread moves between a goroutine's stack, its own system stack, and one for signals.
namespace sampler::unwind {

// Steps from `here`, the last of `frames` and a function that switches stacks, to its caller. If the caller's stack
// was not copied, that is `outside_snapshot`, and the frame pointer is known to lead there.
std::optional<WalkEnd> cross_go_stacks(Cursor& cursor, const Locator& locator, const Location& here,
                                       const Frames& frames);

// For a walk that has run out of copied stack at the last of `frames`: if that is Go code, goes on with the return
// addresses that the kernel found, for as long as Go's tables confirm them.
WalkEnd follow_frame_chain(const attach::Snapshot& snapshot, Cursor& cursor, const Locator& locator,
                           Frames& frames);

}  // namespace sampler::unwind
