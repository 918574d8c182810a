#pragma once

#include "unwind/runtimes/go/layout.h"
#include "unwind/runtimes/waits.h"

namespace sampler::unwind::go {

// Appends the goroutines at `addresses`, in the order of their ids. One that is on a thread, or never holds still
// while it is read has no frames. `gap` stands for the frames of C code that has called back.
void read_parked(const attach::Process& process, const Layout& layout, const symbols::AddressSpace& space,
                 Frame gap, std::span<const std::uint64_t> addresses, std::vector<Task>& tasks);

}  // namespace sampler::unwind::go
