#pragma once

#include <string>

#include "attach/base/clock.h"
#include "attach/target/process.h"
#include "unwind/frame.h"

namespace sampler::unwind {

enum class EventKind : std::uint8_t { allocation, exception, contention };

// Something that a thread did, with the stack that its runtime took.
struct StackedEvent {
  EventKind kind = EventKind::allocation;
  attach::Time start;
  attach::Time end;
  attach::ThreadId thread = 0;  // as its own container calls it
  std::uint64_t amount = 0;     // the bytes that it stands for, 1, or nanoseconds
  std::string type;             // that was allocated, thrown or locked; may be empty
  attach::ThreadId holder = 0;  // of the lock when the wait began; 0 if that is not known
  Frames frames;                // none if the runtime took no stack
  WalkEnd walk_end = WalkEnd::root;
  bool is_continued = false;  // an earlier one has the first part of this wait
};

}  // namespace sampler::unwind
