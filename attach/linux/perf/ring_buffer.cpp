#include "attach/linux/perf/ring_buffer.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <algorithm>

#include "attach/linux/kernel/page_size.h"

namespace sampler::attach {

std::unique_ptr<RingBuffer> RingBuffer::map(UniqueFd event, std::size_t room) {
  // An ordinary user may lock only so much memory.
  for (; event && room >= least_room; room /= 2) {
    void* pages = ::mmap(nullptr, page_size + room, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (pages != MAP_FAILED) return std::make_unique<RingBuffer>(std::move(event), pages, room);
  }
  return nullptr;
}

RingBuffer::RingBuffer(UniqueFd event, void* pages, std::size_t room)
    : event_(std::move(event)), pages_(static_cast<perf_event_mmap_page*>(pages)), room_(room) {}

RingBuffer::~RingBuffer() { ::munmap(pages_, page_size + room_); }

std::uint64_t RingBuffer::tail() const { return pages_->data_tail; }

std::uint64_t RingBuffer::head() const { return __atomic_load_n(&pages_->data_head, __ATOMIC_ACQUIRE); }

void RingBuffer::free_up_to(std::uint64_t position) {
  __atomic_store_n(&pages_->data_tail, position, __ATOMIC_RELEASE);
}

std::array<std::span<const std::uint8_t>, 2> RingBuffer::parts(std::uint64_t position, std::size_t size) const {
  const auto* data = reinterpret_cast<const std::uint8_t*>(pages_) + page_size;
  const std::size_t start = position & (room_ - 1);
  const std::size_t before_wrap = std::min(size, room_ - start);
  return {{{data + start, before_wrap}, {data, size - before_wrap}}};
}

void RingBuffer::copy(std::uint64_t position, void* into, std::size_t size) const {
  auto* next = static_cast<std::uint8_t*>(into);
  for (const auto part : parts(position, size)) next = std::copy(part.begin(), part.end(), next);
}

std::vector<std::uint8_t> RingBuffer::bytes(std::uint64_t position, std::size_t size) const {
  std::vector<std::uint8_t> copied;
  copied.reserve(size);
  for (const auto part : parts(position, size)) copied.insert(copied.end(), part.begin(), part.end());
  return copied;
}

}  // namespace sampler::attach
