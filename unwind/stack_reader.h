#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "attach/base/byte_reader.h"
#include "attach/target/snapshot.h"

namespace sampler::unwind {

// The memory that a walk may read. It notes how far the walk went, so that the next copy can be cut to size.
class StackReader {
 public:
  static constexpr std::size_t most_others = 8;

  explicit StackReader(std::span<const attach::StackPiece> pieces) : pieces_(pieces) {}

  // Part of another stack of the thread, which a runtime has copied. Reading it teaches nothing about the copies.
  void add_other(std::uint64_t address, attach::Bytes bytes) {
    if (other_count_ < most_others) others_[other_count_++] = {address, bytes};
  }

  // The walk goes on to another stack. That may lie further up in the same copy, which must not grow for it.
  void leave_own_stack() { has_left_ = true; }
  bool has_left_own_stack() const { return has_left_; }

  std::optional<std::uint64_t> read(std::uint64_t address, std::size_t size = sizeof(std::uint64_t)) {
    for (const attach::StackPiece& piece : pieces_) {
      if (address < piece.address || address >= piece.end() || piece.end() - address < size) continue;
      note(piece, address + size);
      std::uint64_t value = 0;
      std::memcpy(&value, piece.bytes.data() + (address - piece.address), size);
      return value;
    }
    if (const auto value = read_other(address, size)) return value;
    const attach::StackPiece* piece = piece_ != nullptr ? piece_ : pieces_.data();
    if (!pieces_.empty() && address >= piece->address && address < piece->region_end) note(*piece, address + size);
    return std::nullopt;
  }

  // Just past the copy of `size` bytes at `address`, if they are all in the piece that was read last. Else null.
  const std::uint8_t* end_of(std::uint64_t address, std::size_t size) {
    if (piece_ == nullptr || has_left_) return nullptr;
    const std::uint64_t offset = address - piece_->address;
    if (offset >= piece_->bytes.size() || piece_->bytes.size() - offset < size) return nullptr;
    read_end_ = std::max(read_end_, address + size);
    return piece_->bytes.data() + offset + size;
  }

  // The piece that was read last, if any, and the end of the highest read that was tried in it.
  const attach::StackPiece* last_piece() const { return piece_; }
  std::uint64_t read_end() const { return read_end_; }

 private:
  struct Other {
    std::uint64_t address = 0;
    attach::Bytes bytes;
  };

  std::optional<std::uint64_t> read_other(std::uint64_t address, std::size_t size) const {
    for (const Other& other : std::span(others_).first(other_count_)) {
      const attach::Bytes bytes = attach::slice(other.bytes, address - other.address, size);
      if (bytes.empty()) continue;
      std::uint64_t value = 0;
      std::memcpy(&value, bytes.data(), size);
      return value;
    }
    return std::nullopt;
  }

  void note(const attach::StackPiece& piece, std::uint64_t end) {
    if (has_left_) return;
    read_end_ = piece_ == &piece ? std::max(read_end_, end) : end;
    piece_ = &piece;
  }

  std::span<const attach::StackPiece> pieces_;
  const attach::StackPiece* piece_ = nullptr;
  std::uint64_t read_end_ = 0;
  bool has_left_ = false;
  std::array<Other, most_others> others_;
  std::size_t other_count_ = 0;
};

}  // namespace sampler::unwind
