#pragma once

#include <array>
#include <atomic>

#include "attach/target/copy_plan.h"
#include "symbols/address_range.h"
#include "unwind/runtimes/python/frame_memory.h"
#include "unwind/runtimes/python/state_index.h"

namespace sampler::unwind::python {

// An interpreter's GIL, as it lies in memory.
struct Gil {
  std::uint64_t interval = 0;
  std::uint64_t last_holder = 0;
  std::int32_t is_locked = 0;
};

// A free-threaded build has before that whether the GIL is in use.
constexpr std::uint64_t gil_switch_size = 8;

std::uint64_t gil_address(const attach::Process& process, const Layout& layout, std::uint64_t interpreter);

// Finds the states that a held thread runs code in, one for each interpreter, by a bounded number of reads.
//
// A state's thread id is not enough. It is stale after a fork that was made in C, and a thread may run a state that
// another has made. So a state belongs to the thread on whose stack its newest call lies. Before 3.11, that is the
// one whose stack has the address of its newest frame.
class StateFinder {
 public:
  static constexpr std::size_t most_states = most_copy_roots;
  static constexpr int most_newest_in_copy = 16;  // a stop looks at fewer

  struct State {
    std::uint64_t address = 0;
    std::uint64_t interpreter = 0;
    std::uint64_t frames = 0;  // see `Layout`
    std::uint64_t newest_call = 0;
    bool has_id = false;       // that of the thread
    bool is_on_stack = false;  // as far as that can be told before the walk
  };

  // `code` is where the interpreter's own code is mapped.
  StateFinder(const Layout& layout, symbols::AddressRange code, int main_thread)
      : index(layout), layout_(layout), code_(code), main_thread_(main_thread) {}

  // Each has the thread's id, or is on its stack. `memory` must have been started for the thread.
  std::span<const State> find(const attach::CapturedThread& thread, FrameMemory& memory);

  // The addresses of those that were last found for a thread.
  attach::CopyRoots known_of(int inner_id) const {
    const KnownThread& known = known_[static_cast<std::size_t>(inner_id) % known_.size()];
    return known.id == inner_id ? known.states : attach::CopyRoots();
  }

  // Of some that `find` has given, the one that runs the innermost frames.
  static const State& newest_of(std::span<const State> found);

  // Only these are for another thread too.
  StateIndex index;
  std::atomic<bool> may_have_missed = false;

 private:
  static constexpr std::size_t most_at_once = 8;

  struct KnownThread {
    int id = 0;
    std::array<std::uint64_t, most_states> states{};
  };

  bool has_interpreter_on_stack() const;
  bool is_found_in(std::uint64_t interpreter) const;
  bool is_on_stack(std::uint64_t call, bool has_id) const;
  std::optional<std::uint64_t> slot_with(std::uint64_t frame) const;
  void consider(std::uint64_t address, attach::Bytes state);
  void consider_each(std::span<const std::uint64_t> addresses);
  void consider_newest(std::uint64_t interpreter, int& reads_left);
  void search(std::uint64_t newest_interpreter, std::uint64_t main_interpreter);

  Layout layout_;
  symbols::AddressRange code_;
  int main_thread_;
  std::array<KnownThread, 256> known_{};
  std::array<std::uint8_t, most_at_once * thread_size> copies_{};

  // Of the search that is under way.
  const attach::CapturedThread* thread_ = nullptr;
  FrameMemory* memory_ = nullptr;
  std::uint64_t own_pthread_ = 0;
  std::array<State, most_states> found_{};
  std::size_t count_ = 0;
};

}  // namespace sampler::unwind::python
