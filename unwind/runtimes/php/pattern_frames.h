#pragma once

#include "unwind/frame_stepper.h"

namespace sampler::unwind::php {

// Moves the cursor from a regular expression that PCRE2 has compiled to its caller. False if it is not in one.
bool leave_compiled_pattern(Cursor& cursor);

}  // namespace sampler::unwind::php
