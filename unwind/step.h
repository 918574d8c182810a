#pragma once

#include <optional>

#include "attach/registers.h"
#include "symbols/frame_rule.h"
#include "unwind/frame.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind {

// Replaces `registers` by the caller's. If there is no caller, or none can be found, says why and changes nothing.
std::optional<WalkEnd> step(const symbols::FrameRule& rule, attach::Registers& registers, StackReader& stack);

}  // namespace sampler::unwind
