#include "cli/aggregate/stack_table.h"

namespace sampler::cli {

StackTable::Id StackTable::callee_of(Id caller, const unwind::Frame& frame) {
  const auto [entry, is_new] = ids_.try_emplace({caller, frame}, static_cast<Id>(nodes_.size()));
  if (is_new) nodes_.push_back(entry->first);
  return entry->second;
}

StackTable::Id StackTable::intern(const Stack& stack) {
  if (stack.kind != Stack::Kind::unwound) return stack.kind == Stack::Kind::unsampled ? unsampled : not_stopped;
  Id id = stack.end == unwind::WalkEnd::root ? complete : incomplete;
  // Most stacks share most of their callers with the one before.
  last_path_.resize(std::max(last_path_.size(), stack.frames.size()));
  auto known = last_path_.begin();
  for (auto frame = stack.frames.rbegin(); frame != stack.frames.rend(); ++frame, ++known) {
    if (*known < root_count || nodes_[*known] != Node{id, *frame}) *known = callee_of(id, *frame);
    id = *known;
  }
  for (auto function = stack.kernel_functions.rbegin(); function != stack.kernel_functions.rend(); ++function) {
    const unwind::Frame frame = kernel_frame(*function);
    kernel_functions_.try_emplace(frame.offset, *function);
    id = callee_of(id, frame);
  }
  return id;
}

Stack StackTable::stack_of(Id id, unwind::WalkEnd end) const {
  if (id == unsampled || id == not_stopped)
    return {id == unsampled ? Stack::Kind::unsampled : Stack::Kind::not_stopped};
  Stack stack = {Stack::Kind::unwound, end};
  for (const unwind::Frame& frame : frames_of(id)) {
    if (frame.code == kernel_code) {
      stack.kernel_functions.push_back(kernel_function(frame));
    } else {
      stack.frames.push_back(frame);
    }
  }
  return stack;
}

unwind::Frames StackTable::frames_of(Id id) const {
  unwind::Frames frames;
  for (; id >= root_count; id = nodes_[id].caller) frames.push_back(nodes_[id].frame);
  return frames;
}

StackTable::Root StackTable::root_of(Id id) const {
  while (id >= root_count) id = nodes_[id].caller;
  return static_cast<Root>(id);
}

}  // namespace sampler::cli
