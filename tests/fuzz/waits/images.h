#pragma once

#include "tests/fuzz/scene.h"

// Chance does not spell the names of the classes, fields and modules that lead to a runtime's lists. So these
// harnesses start from memory that makes sense, and the input says what to damage in it.
namespace sampler::test {

class MemoryImage {
 public:
  std::uint64_t allocate(std::size_t size) {
    return blocks_.emplace_back(std::exchange(free_, free_ + (size + 7) / 8 * 8));
  }

  void put(std::uint64_t address, std::uint64_t word) {
    std::memcpy(&bytes_.at(address), &word, sizeof word);
    places_.push_back(address);
  }

  std::uint64_t add(const std::vector<std::uint64_t>& words) {
    const std::uint64_t address = allocate(8 * words.size());
    for (std::size_t index = 0; index < words.size(); ++index) put(address + 8 * index, words[index]);
    return address;
  }

  // With a zero after it.
  std::uint64_t add_bytes(std::string_view bytes) {
    const std::uint64_t address = allocate(bytes.size() + 1);
    std::memcpy(&bytes_.at(address), bytes.data(), bytes.size());
    return address;
  }

  // A few of the words that were put become other pointers, which makes cycles, or absurd numbers.
  std::vector<std::uint8_t> damaged(attach::Bytes damage) const {
    std::vector<std::uint8_t> copy = bytes_;
    attach::ByteReader input(damage);
    for (unsigned left = input.byte() % 16; left > 0; --left) {
      std::uint8_t* const place = &copy[places_[input.read<std::uint16_t>() % places_.size()]];
      const std::uint64_t number = input.read<std::uint16_t>();
      std::uint64_t word = 0;
      std::memcpy(&word, place, sizeof word);
      const std::array others = {blocks_[number % blocks_.size()], number % 16, number << number % 64, ~number,
                                 word ^ std::uint64_t{1} << number % 64};
      std::memcpy(place, &others.at(input.byte() % others.size()), sizeof word);
    }
    return copy;
  }

 private:
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(memory_end);
  std::uint64_t free_ = stack_address;
  std::vector<std::uint64_t> blocks_;
  std::vector<std::uint64_t> places_;
};

// So that a test can tell that the readers still get to the end of an undamaged image.
struct ImageReading {
  unwind::RuntimeThreads threads;
  std::vector<unwind::Task> tasks;
  attach::ThreadNames names;
  std::vector<std::uint64_t> notes;
};

ImageReading read_hotspot_image(attach::Bytes damage);
ImageReading read_python_image(attach::Bytes damage);

}  // namespace sampler::test
