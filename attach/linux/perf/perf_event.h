#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "attach/linux/perf/sample_record.h"

namespace sampler::attach {

// Has the kernel sample one thread, on whichever core, into a ring buffer of its own.
class PerfEvent {
 public:
  // Null if the kernel refuses. `room` is as for `RingBuffer::map`.
  static std::unique_ptr<PerfEvent> open(ThreadId thread, Duration period, const EventAccess& access,
                                         std::size_t room);

  PerfEvent(std::unique_ptr<RingBuffer> ring, const EventAccess& access)
      : ring_(std::move(ring)), access_(access) {}

  struct Records {
    std::vector<Snapshot> snapshots;
    std::uint64_t lost = 0;
  };
  Records take(const UsefulEnd& useful_end);

  // The kernel ends it when its thread exits, or gains privileges in `exec`.
  bool has_ended() const;

  void set_period(Duration period) const { set_event_period(ring_->event(), period); }
  void run_program(int program) {
    if (!std::exchange(has_program_, true)) set_event_program(ring_->event(), program);
  }
  std::size_t room() const { return ring_->room(); }

 private:
  std::unique_ptr<RingBuffer> ring_;
  const EventAccess& access_;
  std::uint64_t signal_return_ = 0;
  bool has_program_ = false;
};

}  // namespace sampler::attach
