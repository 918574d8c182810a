#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "attach/target/capture_reader.h"
#include "attach/target/snapshot.h"

namespace sampler::attach {

// What a runtime calls its threads, by their ids inside their container.
using ThreadNames = std::unordered_map<int, std::string>;

// All that the later stages tell an engine. The resolver's thread writes it and the tracer thread reads it, and
// neither waits for the other. This part is about the whole recording; a `Process` and each thread have their own.
class Feedback {
 public:
  class ForProcess;
  class ForThread;

  static constexpr std::size_t most_queued_bytes = 32U << 20;

  void note_queued(std::size_t bytes) { queued_bytes_ += bytes; }
  void note_unwound(std::size_t bytes) { queued_bytes_ -= bytes; }

  // While this is true the engine skips its ticks, so that memory stays bounded and no weight is lost.
  bool is_behind() const { return queued_bytes_ > most_queued_bytes; }

 private:
  std::atomic<std::size_t> queued_bytes_ = 0;
};

// What must be read while a thread of the process is stopped, and what its threads are called.
class Feedback::ForProcess {
 public:
  using Readers = std::array<std::shared_ptr<CaptureReader>, 4>;

  // Each runtime has one at most, and fewer runtimes have one than there is room for.
  void add_reader(std::shared_ptr<CaptureReader> reader) { replace(nullptr, std::move(reader)); }
  void remove_reader(const CaptureReader* reader) { replace(reader, nullptr); }

  Readers readers() const {
    const std::lock_guard lock(mutex_);
    return readers_;
  }

  // How often the list has changed, other than by a new reader that needs no stops.
  unsigned readers_version() const { return version_; }

  void set_thread_names(std::shared_ptr<const ThreadNames> names);
  // Empty unless a runtime has a name for it.
  std::string thread_name(int inner_id) const;
  // 0 until there are any.
  unsigned names_version() const { return names_version_; }

 private:
  void replace(const CaptureReader* old, std::shared_ptr<CaptureReader> reader) {
    const std::lock_guard lock(mutex_);
    if (!reader || reader->needs_stops()) ++version_;
    const auto place = std::ranges::find(readers_, old, &std::shared_ptr<CaptureReader>::get);
    if (place != readers_.end()) *place = std::move(reader);
  }

  mutable std::mutex mutex_;
  Readers readers_;
  std::atomic<unsigned> version_ = 0;
  std::shared_ptr<const ThreadNames> thread_names_;
  std::atomic<unsigned> names_version_ = 0;
};

// What the walks of one thread have taught about how to copy it.
class Feedback::ForThread {
 public:
  static constexpr std::uint64_t least_reach = 32U << 10;

  explicit ForThread(std::uint64_t reach = least_reach) : reach_(reach) {}

  // The walk of `piece` read up to `read_end`. That is past the copy if the copy was too short; true if the next
  // one will then be longer.
  bool learn(const StackPiece& piece, std::uint64_t read_end, bool reached_root);

  // From an event's copy, which tells nothing of `reach`. 0 forgets the root.
  void learn_root(std::uint64_t end) { root_.store(switches_stacks_ ? 0 : end, std::memory_order_relaxed); }

  // Where the outermost frame of the thread's own stack ends; 0 while unknown.
  std::uint64_t root() const { return root_.load(std::memory_order_relaxed); }

  // How much to copy of a stack whose end cannot be seen in the map, such as a fiber's on the heap.
  std::uint64_t reach() const { return reach_.load(std::memory_order_relaxed); }

  // How often `learn` has returned true.
  unsigned growths() const { return growths_.load(std::memory_order_acquire); }

  // The walk of a blocked thread at this sp failed for want of a register that only a stop can give.
  void ask_for_registers(std::uint64_t sp) { registers_wanted_at_.store(sp, std::memory_order_relaxed); }
  bool wants_registers(std::uint64_t sp) const {
    return registers_wanted_at_.load(std::memory_order_relaxed) == sp;
  }

  // A sample of that moment needed more than a perf event gives: a larger stack, or a `CaptureReader`.
  void note_need_of_stop(Time time) { last_need_of_stop_.store(time, std::memory_order_relaxed); }
  bool needed_stop_since(Time time) const { return last_need_of_stop_.load(std::memory_order_relaxed) >= time; }

  // How much of its stack an event can copy, with any help from BPF.
  void set_event_reach(std::uint64_t bytes) { event_reach_.store(bytes, std::memory_order_relaxed); }
  std::uint64_t event_reach() const { return event_reach_.load(std::memory_order_relaxed); }

  // Of a sample with notes from the kernel's copy. If several in a row do not fit their stacks, stops take over.
  void note_walk_of_copy(Time time, bool notes_fit) {
    constexpr unsigned most_misfits = 8;
    misfits_ = notes_fit ? 0 : misfits_ + 1;
    if (misfits_ >= most_misfits) note_need_of_stop(time);
  }

  // The walk of a sample of that moment came too late to be sure of a runtime's code.
  void note_late_walk(Time time) { last_late_walk_.store(time, std::memory_order_relaxed); }
  Time last_late_walk() const { return last_late_walk_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Time> last_late_walk_ = Time::min();
  std::atomic<Time> last_need_of_stop_ = Time::min();
  std::atomic<std::uint64_t> root_ = 0;
  std::atomic<std::uint64_t> reach_;
  std::atomic<std::uint64_t> event_reach_ = max_event_stack_bytes;
  std::atomic<unsigned> growths_ = 0;
  bool switches_stacks_ = false;  // among several in one region; the resolver's own
  unsigned misfits_ = 0;          // likewise
  std::atomic<std::uint64_t> registers_wanted_at_ = 0;
};

}  // namespace sampler::attach
