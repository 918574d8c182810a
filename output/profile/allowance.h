#pragma once

#include <cstdint>

namespace sampler::output {

// How much one file may stand for, in proportion to its size. Packing and references let a small file describe far
// more than a real profile holds, so a reader spends this before it allocates. The unit is about a byte of memory.
class Allowance {
 public:
  static constexpr std::uint64_t per_frame = 8;   // once in its stack, and once in a view
  static constexpr std::uint64_t per_part = 128;  // a stack, a location, a function, a label or an event

  explicit Allowance(std::uint64_t file_size);

  // Each throws Error, which names the limit.
  void require(std::uint64_t bytes) const;
  void spend(std::uint64_t bytes) {
    if (bytes > left_) require(bytes);
    left_ -= bytes;
  }

  // A recording of deep recursion is as repetitive as a file can be, and must open.
  void lift() { left_ = UINT64_MAX; }

 private:
  std::uint64_t file_size_;
  std::uint64_t left_;
};

}  // namespace sampler::output
