#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "attach/target/process.h"

namespace sampler::attach {

// Reads many pieces of one size with process_vm_readv. The kernel looks up a page anew for each range that it is
// given, so neighbours are read as one. It allocates nothing.
class ScatteredRead {
 public:
  static constexpr std::size_t largest_piece = 4096;

  ScatteredRead(ThreadId thread, std::size_t piece_size) : thread_(thread), size_(piece_size) {}

  // `into` is filled by the time that `finish` returns, and left alone if the piece cannot be read.
  void add(std::uint64_t address, std::uint8_t* into);
  void finish();

 private:
  struct Piece {
    std::uint64_t address;
    std::uint8_t* into;
  };
  static constexpr std::size_t most_pieces = 256;

  // Returns how many it has dealt with, which is at least one.
  std::size_t read_first(std::span<const Piece> sorted) const;

  ThreadId thread_;
  std::size_t size_;
  std::array<Piece, most_pieces> pieces_;
  std::size_t count_ = 0;
};

}  // namespace sampler::attach
