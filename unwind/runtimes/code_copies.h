#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace sampler::unwind {

// Hands copies of what names an interpreter's functions from the tracer thread to the one that walks. They do not
// go with a sample, since that may be dropped, and code may be freed as soon as it has run.
class CodeCopies {
 public:
  CodeCopies() { waiting_.reserve(most_waiting); }

  // A mark is a function's fingerprint, and is odd.
  bool has_had(std::uint64_t mark) const { return marks_[slot_of(mark)] == mark; }

  // Allocates nothing and never waits. A copy that cannot be handed over now is made again next time.
  void add(std::uint64_t mark, std::span<const std::uint64_t> copy) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || copy.size() > most_waiting - waiting_.size()) return;
    waiting_.insert(waiting_.end(), copy.begin(), copy.end());
    marks_[slot_of(mark)] = mark;
  }

  std::vector<std::uint64_t> take() {
    const std::lock_guard lock(mutex_);
    std::vector<std::uint64_t> taken = waiting_;
    waiting_.clear();
    return taken;
  }

 private:
  static constexpr std::size_t most_waiting = 1U << 16;
  static constexpr std::size_t slots = 8192;

  static std::size_t slot_of(std::uint64_t mark) { return mark / 2 % slots; }

  std::array<std::uint64_t, slots> marks_{};
  std::mutex mutex_;
  std::vector<std::uint64_t> waiting_;
};

}  // namespace sampler::unwind
