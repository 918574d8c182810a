#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "attach/base/file_bytes.h"
#include "attach/target/copy_plan.h"
#include "attach/target/registers.h"

namespace sampler::attach {

class CopiedProcess;
class Process;

// A thread that cannot run while this is looked at, or whose memory the kernel has copied.
struct CapturedThread {
  const Process& process;
  int inner_id = 0;  // as its own process calls it
  std::uint64_t sp = 0;
  Bytes stack;  // from sp up; the copy may end before the stack does
  Registers registers;
  std::uint64_t thread_pointer = 0;     // of its thread-local storage; 0 unless it is stopped
  const CopiedProcess* copy = nullptr;  // set if `process` is one
};

// Notes what a runtime would move or overwrite before the walk gets to it. It runs on the tracer thread, so it
// must allocate nothing, and bound its reads.
class CaptureReader {
 public:
  static constexpr std::size_t most_words = 1U << 17;

  virtual ~CaptureReader() = default;

  // Returns how many words it has written. None means that the thread has no use for being held.
  virtual std::size_t read(const CapturedThread& thread, std::span<std::uint64_t> notes) = 0;

  // False if it only adds to a stop that is made anyway, and its walks say when they want more of those.
  virtual bool needs_stops() const { return true; }

  // It has no links unless a copy can stand in for a stop.
  virtual CopyPlan copy_plan() const { return {}; }
  // As far as `read` has found them.
  virtual CopyRoots roots_of(int /*inner_id*/) const { return {}; }
};

struct CaptureNotes {
  const CaptureReader* reader = nullptr;  // only to tell whose they are
  std::vector<std::uint64_t> words;
  bool needs_stops = true;  // as their reader says
};

}  // namespace sampler::attach
