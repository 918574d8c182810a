#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "attach/base/error.h"
#include "attach/linux/kernel/unique_fd.h"
#include "attach/target/process.h"
#include "attach/target/snapshot.h"

struct perf_event_mmap_page;

namespace sampler::attach {

// What the kernel lets this program do with perf events.
class EventAccess {
 public:
  // Asks the kernel. An object that was only default-constructed allows nothing.
  static EventAccess probe();

  bool allows_any() const { return static_cast<bool>(first_event_); }
  // Else a thread is not sampled while it is in the kernel.
  bool sees_kernel() const { return sees_kernel_; }
  // Why it allows none, and what would.
  Error refusal() const;

 private:
  UniqueFd first_event_;  // kept open: the first event of a system takes milliseconds to set up
  bool sees_kernel_ = false;
  int error_number_ = 0;
};

// Has the kernel copy one thread's registers, the top of its stack and its chain of frame pointers each time it has
// run for a period.
class PerfEvent {
 public:
  // Null if the kernel refuses. `room` is how many bytes of records may wait; less is taken if that much is
  // refused.
  static std::unique_ptr<PerfEvent> open(ThreadId thread, Duration period, const EventAccess& access,
                                         std::size_t room);

  PerfEvent(UniqueFd event, void* ring, std::size_t room);
  PerfEvent(const PerfEvent&) = delete;
  PerfEvent& operator=(const PerfEvent&) = delete;
  ~PerfEvent();

  struct Records {
    std::vector<Snapshot> snapshots;
    std::uint64_t lost = 0;
  };
  // `useful_end` tells, for an sp, where its copy may be cut.
  using UsefulEnd = std::function<std::uint64_t(std::uint64_t)>;
  Records take(const UsefulEnd& useful_end);

  // The kernel ends it when its thread exits, or gains privileges in `exec`.
  bool has_ended() const;

  void set_period(Duration period) const;
  std::size_t room() const { return room_; }

 private:
  void copy(std::uint64_t position, void* into, std::size_t size) const;
  std::uint64_t word_at(std::uint64_t position) const;
  std::optional<Snapshot> read_sample(std::uint64_t position, const UsefulEnd& useful_end) const;

  UniqueFd event_;
  perf_event_mmap_page* ring_;
  std::size_t room_;
  std::uint64_t signal_return_ = 0;
};

}  // namespace sampler::attach
