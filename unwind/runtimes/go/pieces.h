#pragma once

#include <vector>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::go {

// Copies of equal size, from many addresses at once. One that could not be read, as from address 0, is zeros.
class Pieces {
 public:
  Pieces(const attach::Process& process, std::span<const std::uint64_t> addresses, std::size_t size)
      : size_(size), bytes_(addresses.size() * size) {
    process.read_each(addresses, bytes_);
  }

  // For the words at these offsets.
  Pieces(const attach::Process& process, std::span<const std::uint64_t> addresses,
         std::initializer_list<std::uint64_t> offsets)
      : Pieces(process, addresses, std::max(offsets) + sizeof(std::uint64_t)) {}

  attach::Bytes operator[](std::size_t index) const { return attach::Bytes(bytes_).subspan(index * size_, size_); }
  std::uint64_t word(std::size_t index, std::uint64_t offset) const { return word_in((*this)[index], offset); }

 private:
  std::size_t size_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace sampler::unwind::go
