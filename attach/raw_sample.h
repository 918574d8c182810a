#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/sampling_stats.h"
#include "attach/target/memory_map.h"
#include "attach/target/process.h"
#include "attach/target/snapshot.h"
#include "attach/target/thread.h"

namespace sampler::attach {

// Where a blocked thread waits.
struct WaitInfo {
  ThreadState state = ThreadState::sleeping;
  std::string_view call;                   // static text; empty if it is in none, as in a page fault
  std::string descriptor;                  // as the system spells it: a path, or "socket:[8812]"
  std::vector<std::string> kernel_frames;  // leaf first; none unless they may be read
};

// Some of a thread's time, as an engine saw it: not yet unwound.
struct RawSample {
  enum class Kind : std::uint8_t {
    new_stack,    // to the stack in `snapshot`
    same_stack,   // to this thread's latest `new_stack`, with the labels of that one
    kernel_only,  // it ran in the kernel, and what had called that is not known
    unsampled,    // it ran, but no tick caught it
    not_stopped,  // it ran, but a stop would harm it
  };

  enum class Source : std::uint8_t {
    own_copy,        // as much of the stack as the feedback asks for
    event,           // the kernel's copy, which is limited
    event_for_stop,  // the same, of a thread that can be stopped if that is too little
  };

  Kind kind = Kind::new_stack;
  std::shared_ptr<const ThreadLabel> label;
  std::shared_ptr<Feedback::ForThread> feedback;  // one object for each thread, for as long as that lives
  Duration weight{};
  std::uint64_t count = 0;                    // ticks that saw this
  std::shared_ptr<const WaitInfo> wait_info;  // null for a running thread; one object for each wait
  Snapshot snapshot;                          // its time is when `weight` ends; only a `new_stack` has a stack
  Source source = Source::own_copy;
  std::optional<Time> since;  // of time with no stack: it was used at some time after this
  Duration queued{};          // the part of `weight` for which it waited for a core
};

// The memory that its snapshot takes.
inline std::size_t copied_bytes(const RawSample& sample) {
  std::size_t bytes = 0;
  for (const StackPiece& piece : sample.snapshot.stack) bytes += piece.bytes.size();
  for (const CaptureNotes& notes : sample.snapshot.notes) bytes += notes.words.size() * sizeof(std::uint64_t);
  return bytes;
}

// Samples of one process, in time order, with the code that was mapped when they were taken.
struct Batch {
  std::shared_ptr<const Process> process;
  std::shared_ptr<const MemoryMap> code;  // the same object as in the last batch while nothing has changed
  std::vector<RawSample> samples;
  bool last = false;  // no more will come from this process
};

// Takes batches from the tracer thread, and must not keep it waiting.
class BatchSink {
 public:
  virtual ~BatchSink() = default;
  virtual void accept(Batch batch) = 0;
  // All that was sampled up to `stats.end` has been given, and the statistics start again.
  virtual void end_interval(SamplingStats stats) = 0;

  Feedback feedback;
};

}  // namespace sampler::attach
