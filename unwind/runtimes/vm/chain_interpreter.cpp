#include "unwind/runtimes/vm/chain_interpreter.h"

namespace sampler::unwind::vm {

void ChainInterpreter::start(Machine machine, std::shared_ptr<ChainReader> reader, FrameNames names) {
  stack_.emplace(context(), machine, std::move(names));
  reader_ = std::move(reader);
  read_with(reader_);
}

bool ChainInterpreter::catch_up(const symbols::AddressSpace& space) {
  if (!space.still_has(code_)) return false;
  if (!stack_ && (!has_stopped() || context().options.is_one_look)) try_to_start(space);
  if (stack_) stack_->learn(reader_->copies.take());
  return true;
}

void ChainInterpreter::begin(Cursor& cursor) {
  if (!stack_) return;
  stack_->learn(reader_->copies.take());
  stack_->begin(cursor, notes_in(cursor.notes));
}

void ChainInterpreter::end(Cursor& cursor, Frames& frames, WalkEnd& end) {
  if (!stack_) return;
  if (!notes_in(cursor.notes).empty()) {
    count_walk(false);
    stack_->finish(cursor, frames, end);
  } else if (stack_->passes_main_loop(frames)) {
    count_walk(true);
    lacked_notes_ = cursor.wants_stop = true;
  }
}

void ChainInterpreter::resolve(const WalkedSample& sample, RuntimeState& state) {
  if (!stack_) return;
  const auto notes = notes_in(sample.notes);
  const std::uint64_t flags = notes.empty() ? 0 : notes[0];
  if ((flags & NotedThread::knows_lock) != 0) state.holds_gil = (flags & NotedThread::holds_lock) != 0;
  const Activity own =
      (flags & NotedThread::is_collecting) != 0 ? Activity::gc : stack_->activity_in(sample.frames);
  state.activity = std::max(own, state.activity.value_or(Activity::none));
}

}  // namespace sampler::unwind::vm
