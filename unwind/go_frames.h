#pragma once

#include <cstdint>
#include <string_view>

namespace sampler::unwind {

// Go's unwind tables describe these functions of its runtime as ordinary ones, and would lead to false callers.
enum class GoRole : std::uint8_t {
  ordinary,
  root,             // the bottom of a goroutine's or the scheduler's stack
  switches_stacks,  // its caller is on another stack
  injected,         // a signal handler made it look as if the interrupted code had called it
};

GoRole go_role(std::string_view function);

}  // namespace sampler::unwind
