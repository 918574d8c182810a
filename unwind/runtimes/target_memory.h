#pragma once

#include <string>
#include <vector>

#include "attach/base/byte_reader.h"
#include "attach/base/utf16.h"
#include "attach/target/process.h"

// Reading a runtime's structures, any of which may be freed or be something else.
namespace sampler::unwind {

// 0 if it cannot be read.
inline std::uint64_t word_at(const attach::Process& process, std::uint64_t address) {
  return process.read_value<std::uint64_t>(address).value_or(0);
}

template <typename Value>
Value value_at(const attach::Process& process, std::uint64_t address) {
  return process.read_value<Value>(address).value_or(Value());
}

// The same in a copy.
inline std::uint64_t word_in(attach::Bytes bytes, std::uint64_t offset) {
  return attach::ByteReader(bytes, offset).read<std::uint64_t>();
}

// One number that changes if any of these does.
inline std::uint64_t mix(std::initializer_list<std::uint64_t> words) {
  std::uint64_t mixed = 0;
  for (const std::uint64_t word : words) {
    mixed = (mixed + word + 1) * 0x9e37'79b9'7f4a'7c15;
    mixed ^= mixed >> 29;
  }
  return mixed;
}

// The same of some letters, and of what `mark` stands for.
std::uint64_t mix_in(std::uint64_t mark, attach::Bytes letters);

// As UTF-8, from Latin-1, UTF-16 or UTF-32 by the width of its letters. Empty for any other width.
std::string decode_text(attach::Bytes letters, std::uint64_t width);

// As many as can be read.
std::vector<std::uint64_t> words_at(const attach::Process& process, std::uint64_t address, std::size_t count);

constexpr bool may_be_pointer(std::uint64_t value) {
  return value >= 0x10000 && value >> 48 == 0 && value % 8 == 0;
}

// Zero-terminated. Empty if it is not there, too long, or has control characters.
std::string name_at(const attach::Process& process, std::uint64_t address);

}  // namespace sampler::unwind
