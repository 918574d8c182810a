#pragma once

#include <functional>
#include <optional>

#include "attach/linux/perf/event_access.h"
#include "attach/linux/perf/ring_buffer.h"
#include "attach/target/process.h"
#include "attach/target/snapshot.h"

namespace sampler::attach {

struct Task {
  ProcessId process = 0;
  ThreadId thread = 0;
};

Time from_kernel_time(std::uint64_t time);

// Who a record is from. A sample starts with this, and any other record ends with it.
struct RecordOrigin {
  Task task;
  std::uint64_t time = 0;
  std::uint64_t event = 0;  // that we opened
  std::uint64_t copy = 0;   // of it that the task has inherited, or the same

  Time when() const { return from_kernel_time(time); }
};

// Tells, for an sp, where the copy of its stack may be cut.
using UsefulEnd = std::function<std::uint64_t(std::uint64_t)>;

// A sample that is still in its ring buffer.
class SampleRecord {
 public:
  SampleRecord(const RingBuffer& ring, std::uint64_t position, const EventAccess& access);

  // None if it is of no use. It has no stack if the thread had none, as in `exec` or on its way out.
  // `signal_return` is the thread's own, for `repair_event_snapshot`.
  std::optional<Snapshot> snapshot(const UsefulEnd& useful_end, std::uint64_t& signal_return) const;

  RecordOrigin origin;
  Duration period;  // with which its event began

 private:
  void read_chains(std::uint64_t& position, Snapshot& snapshot) const;

  const RingBuffer& ring_;
  std::uint64_t position_;
  const KernelSymbols* kernel_symbols_;
};

}  // namespace sampler::attach
