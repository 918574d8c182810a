#include "attach/target/feedback.h"

namespace sampler::attach {

void Feedback::ForProcess::set_thread_names(std::shared_ptr<const ThreadNames> names) {
  const std::lock_guard lock(mutex_);
  thread_names_.swap(names);
  ++names_version_;
}

std::string Feedback::ForProcess::thread_name(int inner_id) const {
  const std::lock_guard lock(mutex_);
  return thread_names_ && thread_names_->contains(inner_id) ? thread_names_->at(inner_id) : std::string();
}

bool Feedback::ForThread::learn(const StackPiece& piece, std::uint64_t read_end, bool reached_root) {
  constexpr std::uint64_t decay = 256;
  // A read beyond the stack's own memory came from a bad rule; a larger copy would not have helped.
  if (read_end <= piece.address || read_end > piece.region_end) return false;

  const bool was_short = read_end > piece.end();
  const std::uint64_t headroom = was_short ? 16 : 4;
  const std::uint64_t needed = std::clamp(headroom * (read_end - piece.address), least_reach, max_stack_bytes);
  const bool grows = was_short && (needed > reach() || root() != 0);
  reach_.store(std::max(needed, reach() - reach() / decay), std::memory_order_relaxed);

  const bool is_below_root = root() >= read_end && root() <= piece.region_end;
  switches_stacks_ |= reached_root && is_below_root && root() - read_end > least_reach;
  if (was_short || switches_stacks_) {
    learn_root(0);
  } else if (reached_root && !is_below_root) {
    learn_root(read_end);
  }
  if (grows) growths_.fetch_add(1, std::memory_order_release);
  return grows;
}

}  // namespace sampler::attach
