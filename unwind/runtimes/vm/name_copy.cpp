#include "unwind/runtimes/vm/name_copy.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace sampler::unwind::vm {

std::span<char> NameCopy::room_for(Part part, std::size_t size) {
  const std::size_t used = std::accumulate(header_.sizes.begin(), header_.sizes.end(), std::size_t{0});
  return std::span(letters_).subspan(used, std::min(size, longest_part - text_of(part).size()));
}

void NameCopy::append(Part part, std::string_view letters) {
  const std::span<char> room = room_for(part, letters.size());
  header_.sizes[static_cast<std::size_t>(part)] += letters.copy(room.data(), room.size());
}

void NameCopy::append(Part part, const attach::Process& process, Text text) {
  const std::span<char> room = room_for(part, text.size);
  const auto read =
      room.first(process.read_memory(text.address, {reinterpret_cast<std::uint8_t*>(room.data()), room.size()}));
  header_.sizes[static_cast<std::size_t>(part)] += std::ranges::find(read, '\0') - read.begin();
}

std::string_view NameCopy::text_of(Part part) const {
  const auto* const own = header_.sizes.begin() + static_cast<std::size_t>(part);
  return {letters_.data() + std::accumulate(header_.sizes.begin(), own, std::size_t{0}), *own};
}

std::size_t NameCopy::words_for(const Header& header) {
  return (std::accumulate(header.sizes.begin(), header.sizes.end(), sizeof header) + 7) / 8;
}

std::span<const std::uint64_t> NameCopy::words(std::uint64_t mark) {
  header_.mark = mark;
  return {reinterpret_cast<const std::uint64_t*>(this), words_for(header_)};
}

std::uint64_t NameCopy::take(std::span<const std::uint64_t>& copies, symbols::Naming& naming) {
  NameCopy copy;
  std::memcpy(static_cast<void*>(&copy.header_), copies.data(), sizeof copy.header_);
  const std::size_t count = words_for(copy.header_);
  std::memcpy(static_cast<void*>(&copy), copies.data(), 8 * count);
  copies = copies.subspan(count);
  const std::string name(copy.text_of(Part::name));
  const std::string file(copy.text_of(Part::file));
  const auto kind = file.empty() ? symbols::CodeKind::runtime : symbols::CodeKind::managed;
  naming = {{{name, name, file, 0, 0, copy.header_.first_line}},
            true,
            {kind, {}, std::string(copy.text_of(Part::owner)), {}, file}};
  return copy.header_.mark;
}

}  // namespace sampler::unwind::vm
