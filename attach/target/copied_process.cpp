#include "attach/target/copied_process.h"

#include <algorithm>

#include "attach/base/byte_reader.h"
#include "attach/target/copy_link.h"

namespace sampler::attach {

void CopiedProcess::start(Bytes pieces) {
  pieces_.clear();
  for (std::size_t at = 0; at < pieces.size();) {
    const auto header = ByteReader(pieces, at).read<CopyPiece>();
    pieces_.push_back({header.address, slice(pieces, at + sizeof header, header.size)});
    at += sizeof header + header.room;
  }
  std::ranges::sort(pieces_, {}, &Piece::address);
  // Each gives way to one that covers it, so that one search finds the longest.
  for (std::size_t index = 1; index < pieces_.size(); ++index) {
    if (pieces_[index].end() < pieces_[index - 1].end()) pieces_[index] = pieces_[index - 1];
  }
}

Bytes CopiedProcess::longest_from(std::uint64_t address) const {
  const auto above = std::ranges::upper_bound(pieces_, address, {}, &Piece::address);
  if (above == pieces_.begin() || address >= std::prev(above)->end()) return {};
  return std::prev(above)->bytes.subspan(address - std::prev(above)->address);
}

std::size_t CopiedProcess::read_memory(std::uint64_t address, std::span<std::uint8_t> into) const {
  const Bytes copied = longest_from(address);
  const std::size_t size = std::min(copied.size(), into.size());
  std::copy_n(copied.begin(), size, into.begin());
  if (size == into.size() || address < lowest_copied_address) return size;
  // What a living process does not have either was a stray pointer, which a stop could not have followed.
  const std::size_t late = live_.read_memory(address + size, into.subspan(size));
  was_late_ = was_late_ || late > 0 || !live_.is_alive();
  return size + late;
}

}  // namespace sampler::attach
