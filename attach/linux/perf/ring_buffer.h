#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "attach/linux/kernel/unique_fd.h"

struct perf_event_mmap_page;

namespace sampler::attach {

// A perf event, and the memory into which the kernel writes its records. Positions only ever grow.
class RingBuffer {
 public:
  static constexpr std::size_t least_room = 128U << 10;

  // Null if the kernel refuses. `room` is how many bytes of records may wait; less is taken if that much is
  // refused.
  static std::unique_ptr<RingBuffer> map(UniqueFd event, std::size_t room);

  RingBuffer(UniqueFd event, void* pages, std::size_t room);
  RingBuffer(const RingBuffer&) = delete;
  RingBuffer& operator=(const RingBuffer&) = delete;
  ~RingBuffer();

  int event() const { return event_.get(); }
  std::size_t room() const { return room_; }

  // The records that wait lie between these.
  std::uint64_t tail() const;
  std::uint64_t head() const;
  void free_up_to(std::uint64_t position);

  void copy(std::uint64_t position, void* into, std::size_t size) const;
  std::vector<std::uint8_t> bytes(std::uint64_t position, std::size_t size) const;

  template <typename Value = std::uint64_t>
  Value at(std::uint64_t position) const {
    Value value{};
    copy(position, &value, sizeof value);
    return value;
  }

 private:
  // The second is empty unless they wrap around.
  std::array<std::span<const std::uint8_t>, 2> parts(std::uint64_t position, std::size_t size) const;

  UniqueFd event_;
  perf_event_mmap_page* pages_;
  std::size_t room_;
};

}  // namespace sampler::attach
