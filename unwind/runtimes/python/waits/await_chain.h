#pragma once

#include "unwind/runtimes/python/waits/live_frames.h"

namespace sampler::unwind::python {

// A coroutine, the one that it awaits, and so on.
struct AwaitChain {
  std::vector<LiveFrame> frames;  // leaf first, without marks
  bool is_running = false;        // so its frames are on a thread, and only the outermost is here
  bool is_whole = false;          // else it goes on in an awaitable that cannot be read, such as Cython's

  bool operator==(const AwaitChain&) const = default;
};

AwaitChain follow_awaits(Heap& heap, const LiveFrames& reader, std::uint64_t coroutine);

}  // namespace sampler::unwind::python
