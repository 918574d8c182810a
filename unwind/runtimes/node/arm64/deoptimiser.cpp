#include "unwind/runtimes/node/deoptimiser.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {

// The builtin pushes the record's address and a 0, in the place of the optimised frame's arguments. That frame's fp
// is saved beside the return address.
Deoptimisation deoptimisation_above(const attach::CapturedThread& thread, std::uint64_t at) {
  constexpr std::uint64_t most_arguments = 64;
  const std::uint64_t fp = word_in(thread.stack, at - 8);
  for (std::uint64_t sp = fp; sp - fp <= 8 * most_arguments && sp - thread.sp < thread.stack.size(); sp += 16) {
    if (!may_be_pointer(word_in(thread.stack, sp - thread.sp)) || word_in(thread.stack, sp - thread.sp + 8) != 0)
      continue;
    if (const Deoptimisation found = read_deoptimisation(thread, sp, sp); found.sp != 0) return found;
  }
  return {};
}

}  // namespace sampler::unwind::node
