#pragma once

#include "unwind/runtimes/interpreter.h"
#include "unwind/runtimes/vm/mixed_stack.h"

namespace sampler::unwind::vm {

// A runtime whose frames a `ChainReader` notes.
class ChainInterpreter : public Interpreter {
 public:
  bool catch_up(const symbols::AddressSpace& space) override;
  void begin(Cursor& cursor) final;
  void end(Cursor& cursor, Frames& frames, WalkEnd& end) final;
  void resolve(const WalkedSample& sample, RuntimeState& state) final;

 protected:
  ChainInterpreter(const RuntimeContext& context, const symbols::MappedCode& code)
      : Interpreter(context), code_(code) {}

  const symbols::MappedCode& code() const { return code_; }
  // Null until `start`.
  MixedStack* stack() { return stack_ ? &*stack_ : nullptr; }

  // `names` has a second reader of the same kind.
  void start(Machine machine, std::shared_ptr<ChainReader> reader, FrameNames names);
  // Has the sleeping threads read again.
  void read_again() { read_with(reader_); }
  // Whether a walk has passed the main loop without notes, since the last call.
  bool take_lack() { return std::exchange(lacked_notes_, false); }

 private:
  // Calls `start` if the VM has started, and is laid out as expected.
  virtual void try_to_start(const symbols::AddressSpace& space) = 0;

  symbols::MappedCode code_;
  std::shared_ptr<ChainReader> reader_;
  std::optional<MixedStack> stack_;
  bool lacked_notes_ = false;
};

}  // namespace sampler::unwind::vm
