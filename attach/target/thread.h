#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "attach/target/process.h"
#include "attach/target/snapshot.h"

namespace sampler::attach {

enum class ThreadState : std::uint8_t { running, sleeping, disk_wait, stopped, exited };

std::string_view state_name(ThreadState state);

// The system cuts longer ones.
constexpr std::size_t longest_thread_name = 15;

// Who a sample is from. The names are the target's own bytes.
struct ThreadLabel {
  ProcessId process_id = 0;
  ThreadId thread_id = 0;
  std::string process_name;
  std::string thread_name;

  auto operator<=>(const ThreadLabel&) const = default;
};

// Says which threads to sample. Empty means all.
using ThreadFilter = std::function<bool(const ThreadLabel&)>;

// What the walks of one thread have taught about how to copy it. The resolver writes, the engine reads.
class StackHints {
 public:
  static constexpr std::uint64_t least_reach = 32U << 10;

  explicit StackHints(std::uint64_t reach = least_reach) : reach_(reach) {}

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

  // A sample of that moment needed more than a perf event gives: a larger stack, or a `HeldReader`.
  void note_need_of_stop(Time time) { last_need_of_stop_.store(time, std::memory_order_relaxed); }
  bool needed_stop_since(Time time) const { return last_need_of_stop_.load(std::memory_order_relaxed) >= time; }

  // The walk of a sample of that moment came too late to be sure of a runtime's code.
  void note_late_walk(Time time) { last_late_walk_.store(time, std::memory_order_relaxed); }
  Time last_late_walk() const { return last_late_walk_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Time> last_late_walk_ = Time::min();
  std::atomic<Time> last_need_of_stop_ = Time::min();
  std::atomic<std::uint64_t> root_ = 0;
  std::atomic<std::uint64_t> reach_;
  std::atomic<unsigned> growths_ = 0;
  bool switches_stacks_ = false;  // among several in one region; the resolver's own
  std::atomic<std::uint64_t> registers_wanted_at_ = 0;
};

}  // namespace sampler::attach
