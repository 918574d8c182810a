#pragma once

#include "unwind/runtimes/python/waits/live_frames.h"

namespace sampler::unwind::python {

// The standard library builds its conditions, queues and timers on a private lock or future for each waiter. This
// tells from the innermost frames which of them is meant. None unless the leaf is such a function.
std::optional<RuntimeWait> library_wait(LiveFrames& reader, std::span<const LiveFrame> frames);

// A wait for `object`, named after its type and the variable through which `frames` reach it.
RuntimeWait named_wait(RuntimeWait::Kind kind, std::string_view type, std::uint64_t object, LiveFrames& reader,
                       std::span<const LiveFrame> frames);

}  // namespace sampler::unwind::python
