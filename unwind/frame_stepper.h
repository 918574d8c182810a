#pragma once

#include <optional>

#include "attach/target/registers.h"
#include "symbols/address_space.h"
#include "unwind/frame.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind {

// Where a walk stands.
struct Cursor {
  attach::Time time;
  attach::Registers registers;
  StackReader stack;
  const symbols::AddressSpace& space;
  bool was_interrupted = true;  // so its pc is the next instruction to run, not a return address
  std::span<const attach::CaptureNotes> notes;
  bool wants_stop = false;  // the walk needs what is only copied while a thread is held
  bool came_late = false;   // code may have been freed since the sample

  // An address inside the instruction that the frame is at.
  std::uint64_t place() const { return registers.pc() - (was_interrupted ? 0 : 1); }

  bool is_in_generated_code() const {
    const symbols::MappedCode* code = space.find(place());
    return code != nullptr && code->module->id() == symbols::anonymous_code;
  }
};

// Knows frames that no unwind table describes, such as those of a managed runtime.
class FrameStepper {
 public:
  struct Step {
    std::optional<WalkEnd> end;  // else the cursor has the caller's registers
  };

  virtual ~FrameStepper() = default;

  // Before the first step of each walk, and after its last.
  virtual void begin(Cursor& /*cursor*/) {}
  virtual void end(Cursor& /*cursor*/, Frames& /*frames*/, WalkEnd& /*end*/) {}

  // None if the frame is not its own. Else it appends what the frame stands for.
  virtual std::optional<Step> step(Cursor& cursor, Frames& frames) = 0;
};

}  // namespace sampler::unwind
