#pragma once

#include <vector>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::go {

// Copies from many places, in few system calls. One that could not be read, as from address 0, is zeros.
class Pieces {
 public:
  struct Place {
    std::uint64_t address = 0;
    std::size_t size = 0;
  };

  Pieces(const attach::Process& process, std::span<const Place> places) { read(process, places); }
  Pieces(const attach::Process& process, std::span<const std::uint64_t> addresses, std::size_t size);
  // For the words at these offsets.
  Pieces(const attach::Process& process, std::span<const std::uint64_t> addresses,
         std::initializer_list<std::uint64_t> offsets)
      : Pieces(process, addresses, std::max(offsets) + sizeof(std::uint64_t)) {}

  attach::Bytes operator[](std::size_t index) const {
    return attach::Bytes(bytes_).subspan(copies_[index].address, copies_[index].size);
  }
  std::uint64_t word(std::size_t index, std::uint64_t offset) const { return word_in((*this)[index], offset); }

 private:
  void read(const attach::Process& process, std::span<const Place> places);
  std::span<std::uint8_t> grow(std::size_t size);

  std::vector<std::uint8_t> bytes_;
  std::vector<Place> copies_;  // in those
};

}  // namespace sampler::unwind::go
