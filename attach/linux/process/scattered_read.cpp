#include "attach/linux/process/scattered_read.h"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "attach/linux/kernel/page_size.h"

namespace sampler::attach {

void ScatteredRead::add(std::uint64_t address, std::uint8_t* into) {
  pieces_[count_++] = {address, into};
  if (count_ == pieces_.size()) finish();
}

void ScatteredRead::finish() {
  std::span pieces = std::span(pieces_).first(std::exchange(count_, 0));
  std::ranges::sort(pieces, {}, &Piece::address);
  while (!pieces.empty()) pieces = pieces.subspan(read_first(pieces));
}

std::size_t ScatteredRead::read_first(std::span<const Piece> sorted) const {
  constexpr std::uint64_t widest_gap = 1024;
  std::array<std::uint8_t, 8 * largest_piece> copy;
  std::array<iovec, most_pieces> ranges{};
  std::array<std::size_t, most_pieces> offsets;  // of each piece in `copy`
  std::size_t range_count = 0;
  std::size_t count = 0;
  std::size_t total = 0;
  for (std::uint64_t end = 0; count < sorted.size(); end = sorted[count++].address + size_) {
    const std::uint64_t address = sorted[count].address;
    const bool joins = count > 0 && address <= end + widest_gap && address / page_size <= (end - 1) / page_size;
    const std::size_t added = joins ? address + size_ - end : size_;
    if (total + added > copy.size()) break;
    if (!joins) ranges[range_count++] = {reinterpret_cast<void*>(address), 0};
    ranges[range_count - 1].iov_len += added;
    total += added;
    offsets[count] = total - size_;
  }
  const iovec local = {copy.data(), total};
  const ssize_t result = ::process_vm_readv(thread_, &local, 1, ranges.data(), range_count, 0);
  if (result < 0 && errno != EFAULT) return sorted.size();
  for (std::size_t index = 0; index < count; ++index) {
    // The kernel stops at the first page that it cannot read, so the rest take another call.
    if (std::cmp_greater(offsets[index] + size_, result)) return index + 1;
    std::memcpy(sorted[index].into, &copy[offsets[index]], size_);
  }
  return count;
}

}  // namespace sampler::attach
