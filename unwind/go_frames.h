#pragma once

#include <cstdint>
#include <string_view>

namespace sampler::unwind {

// Go's unwind tables describe these functions of its runtime as ordinary ones, and would lead to false callers.
enum class GoRole : std::uint8_t {
  ordinary,
  injected,  // a signal handler made it look as if the interrupted code had called it
  root,      // the bottom of a goroutine's or the scheduler's stack
  leaves,    // for a stack from which nothing leads back
  // The caller of each of these may be on another stack.
  runs_closure,  // on the system stack
  calls_vdso,
  calls_c,
  called_by_c,
};

constexpr bool switches_stacks(GoRole role) { return role >= GoRole::runs_closure; }

GoRole go_role(std::string_view function);

// As Go's own table has it. A symbol table adds a suffix to functions in assembly.
std::string_view plain_go_name(std::string_view function);

}  // namespace sampler::unwind
