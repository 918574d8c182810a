#pragma once

#include <array>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::vm {

// How many frames are read at a time.
constexpr std::size_t frames_at_once = 128;

// Reads a piece of `Size` bytes from each of many addresses, with one call to the system. It allocates nothing.
template <std::size_t Size>
class Batch {
 public:
  void clear() {
    slots_.fill(0);
    count_ = read_ = 0;
  }

  void want(std::uint64_t address) {
    std::uint16_t& slot = slots_[slot_of(address)];
    if (slot != 0 || address < 0x10000 || count_ == most) return;
    addresses_[count_] = address;
    slot = static_cast<std::uint16_t>(++count_);
  }

  // Those that have been wanted since the last call.
  void read(const attach::Process& process) {
    if (read_ == count_) return;
    const std::size_t first = std::exchange(read_, count_);
    process.read_each(std::span(addresses_).first(count_).subspan(first),
                      std::span(pieces_).first((count_ + 1) * Size).subspan((first + 1) * Size));
  }

  // Zeros unless it has been read.
  attach::Bytes at(std::uint64_t address) const {
    const std::size_t slot = slots_[slot_of(address)];
    return std::span(pieces_).subspan(slot <= read_ ? slot * Size : 0, Size);
  }
  std::uint64_t word(std::uint64_t address, std::uint64_t offset = 0) const { return word_in(at(address), offset); }

 private:
  static constexpr std::size_t most = 4 * frames_at_once;

  std::size_t slot_of(std::uint64_t address) const {
    std::size_t slot = mix({address}) % slots_.size();
    while (slots_[slot] != 0 && addresses_[slots_[slot] - 1] != address) slot = (slot + 1) % slots_.size();
    return slot;
  }

  std::array<std::uint16_t, 2 * most> slots_{};  // the number of a piece, from 1 on
  std::array<std::uint64_t, most> addresses_{};
  std::array<std::uint8_t, (most + 1) * Size> pieces_{};
  std::size_t count_ = 0;
  std::size_t read_ = 0;
};

}  // namespace sampler::unwind::vm
