#pragma once

#include <cstdint>

#include "attach/registers.h"
#include "unwind/frame.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind {

// Knows frames that no unwind table describes, such as those of a managed runtime.
class FrameStepper {
 public:
  enum class Outcome : std::uint8_t { not_mine, stepped, root, lost };

  virtual ~FrameStepper() = default;

  // Unless the frame is `not_mine`, appends what it stands for. If `stepped`, `registers` are now its caller's.
  virtual Outcome step(attach::Time time, attach::Registers& registers, StackReader& stack, Frames& frames) = 0;
};

}  // namespace sampler::unwind
