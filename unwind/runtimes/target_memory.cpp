#include "unwind/runtimes/target_memory.h"

#include <utf8/unchecked.h>

#include <algorithm>

#include "symbols/byte_reader.h"

namespace sampler::unwind {

std::vector<std::uint64_t> words_at(const attach::Process& process, std::uint64_t address, std::size_t count) {
  std::vector<std::uint64_t> words(count);
  words.resize(process.read_memory(address, {reinterpret_cast<std::uint8_t*>(words.data()), 8 * count}) / 8);
  return words;
}

std::uint64_t mix_in(std::uint64_t mark, attach::Bytes letters) {
  for (std::size_t at = 0; at < letters.size(); at += sizeof mark) {
    std::uint64_t word = 0;
    std::memcpy(&word, letters.data() + at, std::min(sizeof word, letters.size() - at));
    mark = mix({mark, word});
  }
  return mark;
}

std::string decode_text(attach::Bytes letters, std::uint64_t width) {
  if (width == 2) return attach::from_utf16(letters);
  std::string text;
  for (std::size_t at = 0; (width == 1 || width == 4) && at + width <= letters.size(); at += width) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, letters.data() + at, width);
    utf8::unchecked::append(letter, std::back_inserter(text));
  }
  return text;
}

std::string name_at(const attach::Process& process, std::uint64_t address) {
  constexpr std::size_t longest = 1024;
  const std::vector<std::uint8_t> bytes = process.read_bytes(address, longest);
  const std::string_view text = symbols::text_at(bytes, 0);
  const bool is_plain = std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; });
  return std::string(is_plain ? text : "");
}

}  // namespace sampler::unwind
