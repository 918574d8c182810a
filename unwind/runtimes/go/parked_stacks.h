#pragma once

#include <map>

#include "unwind/locator.h"
#include "unwind/runtimes/go/goroutine.h"

namespace sampler::unwind::go {

// The same for all goroutines that have these frames.
struct ParkedStack {
  std::shared_ptr<const Frames> frames;
  WalkEnd end = WalkEnd::root;
  std::vector<std::string_view> functions;  // one for each frame; inlined calls are not among them
  // For the innermost frames, counted from sp: the words of each, up to where it may save its first argument.
  std::vector<symbols::AddressRange> slots;
};

// Walks the stacks of parked goroutines. Those hold only Go's frames, and never lead to another stack.
class ParkedStacks {
 public:
  // `gap` stands for the frames of C code that has called back.
  ParkedStacks(const symbols::AddressSpace& space, Frame gap) : locator_{space, cache_}, gap_(gap) {}

  // `copy` starts at the goroutine's sp. The result lives as long as this object.
  const ParkedStack& walk(const Goroutine& goroutine, attach::Bytes copy);

  // Of all different stacks together.
  std::size_t frame_count() const { return frame_count_; }

 private:
  WalkEnd find_frames(const Goroutine& goroutine, attach::Bytes copy);
  std::string_view function_of(const Frame& frame) const;

  RuleCache cache_;
  Locator locator_;
  Frame gap_;
  std::pair<WalkEnd, Frames> walked_;
  std::vector<symbols::AddressRange> slots_;  // of that walk
  std::map<std::pair<WalkEnd, Frames>, ParkedStack> known_;
  std::size_t frame_count_ = 0;
};

}  // namespace sampler::unwind::go
