#pragma once

#include "unwind/runtimes/hotspot/chunk_reader.h"
#include "unwind/runtimes/hotspot/stepper.h"
#include "unwind/runtimes/reader_slot.h"

namespace sampler::unwind::hotspot {

// Leads a walk from the thawed frames of a virtual thread through its frozen ones, and on to those of its carrier.
class Carriers {
 public:
  Carriers(const RuntimeContext& context, Stepper& stepper, Heap& heap, const LockLayout& layout)
      : context_(context), stepper_(stepper), heap_(heap), layout_(layout), reader_(*context.process) {}

  // The VM makes its return barrier a moment after its start, and loads the classes of virtual threads later yet.
  void catch_up();

  // For a cursor that has come to the barrier. False if what lay behind it at that time is not known.
  bool cross(Cursor& cursor, Frames& frames);

 private:
  const Blob* find_entry_code();

  const RuntimeContext& context_;
  Stepper& stepper_;
  Heap& heap_;
  const LockLayout& layout_;
  ReaderSlot reader_;
  int looks_left_ = 10'000;  // each takes a few reads
  std::uint64_t entry_method_ = 0;
};

}  // namespace sampler::unwind::hotspot
