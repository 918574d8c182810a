#pragma once

#include <cstdint>
#include <optional>
#include <utility>

namespace sampler::attach {

// Tells from a thread's count of cycles whether it has run of its own accord. A suspension wakes a thread that
// waits, and it goes back into its wait only after it is resumed. So the count to compare with is that of a tick
// later.
class CycleWatch {
 public:
  // The count is none under Wine.
  explicit CycleWatch(std::optional<std::uint64_t> count) : count_(count) {}

  bool has_count() const { return count_.has_value(); }

  // Right after the thread is resumed.
  void note_suspension(std::optional<std::uint64_t> count) {
    count_ = count;
    is_returning_ = true;
  }

  bool has_moved(std::optional<std::uint64_t> count) {
    const std::optional<std::uint64_t> before = std::exchange(count_, count);
    const std::uint64_t forgiven = std::exchange(is_returning_, false) ? most_for_return : 0;
    return count && before && *count - *before > forgiven;
  }

 private:
  // About 70 us. More than this in that tick is the thread's own work.
  static constexpr std::uint64_t most_for_return = 200'000;

  std::optional<std::uint64_t> count_;
  bool is_returning_ = false;
};

}  // namespace sampler::attach
