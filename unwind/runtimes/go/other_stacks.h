#pragma once

#include "attach/target/capture_reader.h"
#include "unwind/runtimes/go/runtime_code.h"
#include "unwind/stack_reader.h"

namespace sampler::unwind::go {

// Copies the stacks that a thread has switched away from: the goroutine's while it is on the system stack, and the
// system stack while C has called back into Go. It finds them by what the switches have left in the thread's own
// copy. A stale word there costs a needless copy and no more: the walk crosses only where its rules lead it.
class OtherStacks final : public attach::CaptureReader {
 public:
  // For one thread at one moment, in at most `StackReader::most_others` reads.
  static constexpr std::size_t most_bytes = 512U << 10;

  explicit OtherStacks(RuntimeCode code) : code_(std::move(code)) {}

  std::size_t read(const attach::CapturedThread& thread, std::span<std::uint64_t> notes) override;
  bool needs_stops() const override { return false; }

  // Lets a walk read what `notes` hold.
  static void lend(std::span<const std::uint64_t> notes, StackReader& stack);

 private:
  RuntimeCode code_;
};

}  // namespace sampler::unwind::go
