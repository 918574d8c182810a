#pragma once

#include <array>
#include <atomic>

#include "attach/base/clock.h"
#include "attach/linux/kernel/page_size.h"

namespace sampler::attach {

// Some of the pages of a process that could be read a moment ago. Any thread may use it.
class RecentPages {
 public:
  bool has(std::uint64_t address, std::size_t size, Time now) const {
    for (std::uint64_t page = address / page_size; page <= (address + size - 1) / page_size; ++page) {
      if (stamps_[page % slots].load(std::memory_order_relaxed) != stamp_of(page, now)) return false;
    }
    return size > 0 && address + size > address;
  }

  void note(std::uint64_t address, std::size_t size, Time now) {
    for (std::uint64_t page = address / page_size; size > 0 && page <= (address + size - 1) / page_size; ++page)
      stamps_[page % slots].store(stamp_of(page, now), std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t slots = 1024;

  static std::uint64_t stamp_of(std::uint64_t page, Time now) {
    constexpr auto moment = std::chrono::milliseconds(100);
    return page / slots ^ static_cast<std::uint64_t>(now.time_since_epoch() / moment) << 32;
  }

  std::array<std::atomic<std::uint64_t>, slots> stamps_{};
};

}  // namespace sampler::attach
