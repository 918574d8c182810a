#include "attach/thread.h"

#include <algorithm>

namespace sampler::attach {

std::string_view state_name(ThreadState state) {
  switch (state) {
    case ThreadState::running: return "running";
    case ThreadState::sleeping: return "sleeping";
    case ThreadState::disk_wait: return "disk wait";
    case ThreadState::stopped: return "stopped";
    case ThreadState::exited: break;
  }
  return "exited";
}

void StackHints::learn(const StackPiece& piece, std::uint64_t read_end, bool reached_root) {
  constexpr std::uint64_t least_reach = 32U << 10;
  constexpr std::uint64_t headroom = 4;
  constexpr std::uint64_t decay = 256;
  const auto store = [](std::atomic<std::uint64_t>& hint, std::uint64_t value) {
    hint.store(value, std::memory_order_relaxed);
  };

  // A read beyond the stack's own memory came from a bad rule; a larger copy would not have helped.
  if (read_end <= piece.address || read_end > piece.region_end) return;

  const std::uint64_t needed = std::clamp(headroom * (read_end - piece.address), least_reach, max_stack_bytes);
  const bool first_walk = reach() == max_stack_bytes;
  store(reach_, std::max(needed, first_walk ? 0 : reach() - reach() / decay));

  if (read_end > piece.end()) {
    store(root_, piece.region_end);
  } else if (reached_root && (root() < read_end || root() > piece.region_end)) {
    store(root_, read_end);
  }
}

}  // namespace sampler::attach
