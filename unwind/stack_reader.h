#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "attach/snapshot.h"

namespace sampler::unwind {

// The memory that a walk may read. It notes how far the walk went, so that the next copy can be cut to size.
class StackReader {
 public:
  explicit StackReader(std::span<const attach::StackPiece> pieces) : pieces_(pieces) {}

  std::optional<std::uint64_t> read(std::uint64_t address, std::size_t size = sizeof(std::uint64_t)) {
    for (const attach::StackPiece& piece : pieces_) {
      if (address < piece.address || address >= piece.end() || piece.end() - address < size) continue;
      note(piece, address + size);
      std::uint64_t value = 0;
      std::memcpy(&value, piece.bytes.data() + (address - piece.address), size);
      return value;
    }
    const attach::StackPiece* piece = piece_ != nullptr ? piece_ : pieces_.data();
    if (!pieces_.empty() && address >= piece->address && address < piece->region_end) note(*piece, address + size);
    return std::nullopt;
  }

  // Just past the copy of `size` bytes at `address`, if they are all in the piece that was read last. Else null.
  const std::uint8_t* end_of(std::uint64_t address, std::size_t size) {
    if (piece_ == nullptr) return nullptr;
    const std::uint64_t offset = address - piece_->address;
    if (offset >= piece_->bytes.size() || piece_->bytes.size() - offset < size) return nullptr;
    read_end_ = std::max(read_end_, address + size);
    return piece_->bytes.data() + offset + size;
  }

  // The piece that was read last, if any, and the end of the highest read that was tried in it.
  const attach::StackPiece* last_piece() const { return piece_; }
  std::uint64_t read_end() const { return read_end_; }

 private:
  void note(const attach::StackPiece& piece, std::uint64_t end) {
    read_end_ = piece_ == &piece ? std::max(read_end_, end) : end;
    piece_ = &piece;
  }

  std::span<const attach::StackPiece> pieces_;
  const attach::StackPiece* piece_ = nullptr;
  std::uint64_t read_end_ = 0;
};

}  // namespace sampler::unwind
