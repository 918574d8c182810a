#include "unwind/runtimes/node/deoptimiser.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {

// The builtin pushes the record's address, aligns its stack, and saves its old sp there.
Deoptimisation deoptimisation_above(const attach::CapturedThread& thread, std::uint64_t at) {
  return read_deoptimisation(thread, thread.sp + at + 8, word_in(thread.stack, at + 8));
}

}  // namespace sampler::unwind::node
