#pragma once

#include <optional>

#include "unwind/code_rules.h"
#include "unwind/x86_64/frame_shape.h"

// The frames of code that a JIT made and did not describe.
namespace sampler::unwind {

// The frame at `offset`, for a function that builds it before it first branches and keeps it until its epilogue.
FrameShape shape_from_prologue(attach::Bytes function, std::uint64_t offset, const FrameShape& at_start = {});

// Whether rbp points at the caller's rbp, as after `push %rbp; mov %rsp, %rbp`.
bool has_frame_pointer(const FrameShape& shape);

// Through the frame pointer if there is one, since a JIT's callees may pop their arguments.
std::optional<symbols::FrameRule> generated_rule(FrameShape shape);

}  // namespace sampler::unwind
