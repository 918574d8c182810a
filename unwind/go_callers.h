#pragma once

#include "unwind/locator.h"

namespace sampler::unwind {

// Where the Go frame at `here`, the last of `frames`, returns to, if the frame pointer leads to `recorded`. That is
// `recorded` itself if the frame pointer is its own. If it is still its caller's, then the caller is the function
// that `recorded` returns from, and the code must show that only one call there can have been made.
std::optional<std::uint64_t> find_go_return(const Locator& locator, const Location& here, const Frames& frames,
                                            std::uint64_t recorded);

// Where that fails only because the caller has several such calls: the start of the caller, which claims no line
// and no inlined function.
std::optional<Frame> find_go_caller(const Locator& locator, const Location& here, std::uint64_t recorded);

// The size of the frame at `here`, with its return address. 0 if the tables do not have it.
std::uint64_t go_frame_size(const Location& here);

}  // namespace sampler::unwind
