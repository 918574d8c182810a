#pragma once

#include "attach/target/process.h"
#include "unwind/frame_stepper.h"

namespace sampler::unwind::mono {

// After a fault in managed code, Mono leaves its signal handler for a function whose return address it has forged:
// that of the instruction that faulted. If `cursor` has just come from such a one, this puts it at the fault.
void return_to_fault(const attach::Process& process, Cursor& cursor);

}  // namespace sampler::unwind::mono
