#include "unwind/runtimes/vm/frame_names.h"

namespace sampler::unwind::vm {

void FrameNames::learn(std::span<const std::uint64_t> copies) {
  constexpr std::size_t most_functions = 100'000;
  if (functions_.size() > most_functions) functions_.clear();
  while (!copies.empty()) {
    symbols::Naming naming;
    const std::uint64_t mark = NameCopy::take(copies, naming);
    functions_.try_emplace(mark, Function{std::move(naming)});
  }
}

// Null if it was not copied in time.
FrameNames::Function* FrameNames::find(const NotedFrame& frame) {
  if (!functions_.contains(frame.mark) && frame.mark != 0) {
    NameCopy copy;
    if (reader_->copy_name(*context_.process, frame, copy) && reader_->is_still_there(*context_.process, frame))
      learn(copy.words(frame.mark));
  }
  const auto found = functions_.find(frame.mark);
  return found != functions_.end() ? &found->second : nullptr;
}

Frame FrameNames::frame_of(const NotedFrame& frame) {
  Function* function = find(frame);
  if (function == nullptr) return context_.marker(placeholder_, symbols::CodeKind::managed);
  const auto [method, is_new] = function->by_place.try_emplace(frame.place);
  if (is_new) {
    symbols::Naming naming = function->naming;
    if (frame.place != 0) naming.frames.front().line = reader_->line_of(*context_.process, frame).value_or(0);
    method->second = context_.add_method(std::move(naming));
  }
  return context_.frame_in(method->second);
}

}  // namespace sampler::unwind::vm
