#pragma once

#include "unwind/runtimes/go/parked_stacks.h"

namespace sampler::unwind::go {

struct StartFunction {
  std::string name;
  bool is_runtimes_own = false;
};

// The function that the `go` statement names, and not the wrapper that passes it its arguments.
StartFunction find_start_function(const attach::Process& process, const Layout& layout,
                                  const symbols::AddressSpace& space, const Goroutine& goroutine,
                                  const ParkedStack& stack);

}  // namespace sampler::unwind::go
