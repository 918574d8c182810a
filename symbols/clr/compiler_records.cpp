#include "symbols/clr/compiler_records.h"

#include "symbols/address_range.h"

namespace sampler::symbols {
namespace {

constexpr std::uint32_t most_il_places = 100'000;
constexpr std::uint32_t in_prologue = 0xffff'fffe;
constexpr std::uint32_t in_epilogue = 0xffff'fffd;  // the lowest of the offsets that are marks

// Numbers of three bits to a nibble, the high ones first. The fourth bit says that more follow.
class NibbleReader {
 public:
  explicit NibbleReader(Bytes bytes) : bytes_(bytes) {}

  bool ok() const { return next_ <= 2 * bytes_.size(); }
  Bytes rest() const { return slice(bytes_, (next_ + 1) / 2); }

  std::uint32_t number() {
    std::uint32_t value = 0;
    for (unsigned part = 8; (part & 8) != 0;) {
      part = nibble();
      value = value << 3 | (part & 7);
    }
    return value;
  }

  std::uint32_t difference() {
    const std::uint32_t value = number();
    return (value & 1) != 0 ? 0 - (value >> 1) : value >> 1;
  }

  std::uint64_t address() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 4) value |= std::uint64_t{nibble()} << shift;
    return value;
  }

 private:
  unsigned nibble() {
    const std::size_t at = next_++;
    return at / 2 < bytes_.size() ? bytes_[at / 2] >> 4 * (at % 2) & 15 : 0;
  }

  Bytes bytes_;
  std::size_t next_ = 0;
};

std::uint32_t bits_at(Bytes bytes, std::uint64_t first, unsigned count) {
  std::uint64_t value = 0;
  for (std::uint64_t at = first / 8; at < std::min<std::uint64_t>(first / 8 + 5, bytes.size()); ++at)
    value |= std::uint64_t{bytes[at]} << 8 * (at - first / 8);
  return static_cast<std::uint32_t>(value >> first % 8 & ((std::uint64_t{1} << count) - 1));
}

std::optional<std::vector<IlPlace>> read_bounds(Bytes record, bool is_packed) {
  constexpr unsigned source_bits = 2;
  NibbleReader sizes(record);
  std::uint32_t size = sizes.number();
  // A second map follows, of instrumented IL.
  if (size == UINT32_MAX) {
    size = sizes.number();
    sizes.number();
  }
  sizes.number();
  if (!sizes.ok() || sizes.rest().size() < size) return std::nullopt;

  NibbleReader reader(slice(sizes.rest(), 0, size));
  const std::uint32_t count = std::min(reader.number(), most_il_places);
  const unsigned step_bits = is_packed ? reader.number() % 32 + 1 : 0;
  const unsigned offset_bits = is_packed ? reader.number() % 32 + 1 : 0;
  const std::uint64_t entry_bits = source_bits + step_bits + offset_bits;
  std::vector<IlPlace> places;
  if (is_packed && count * entry_bits > 8 * reader.rest().size()) return places;
  for (std::uint32_t index = 0, start = 0; index < count && reader.ok(); ++index) {
    const std::uint64_t first = index * entry_bits + source_bits;
    start += is_packed ? bits_at(reader.rest(), first, step_bits) : reader.number();
    const std::uint32_t offset =
        is_packed ? bits_at(reader.rest(), first + step_bits, offset_bits) : reader.number();
    if (!is_packed) reader.number();
    add_il_place(start, offset + in_epilogue, 0, places);
  }
  if (!reader.ok()) places.clear();
  return places;
}

// The calls are a tree, in which each has its first callee and its next sibling.
CompilerRecord read_inlining(Bytes record) {
  NibbleReader reader(record);
  const std::uint32_t call_count = reader.number();
  const std::uint32_t place_count = reader.number();
  if (call_count < 2 ||
      std::uint64_t{call_count} + place_count > std::min<std::uint64_t>(record.size(), most_il_places))
    return {};
  CompilerRecord read = {std::vector<InlinedCall>(call_count)};
  std::vector<std::pair<std::uint32_t, std::uint32_t>> links;
  std::uint32_t offset = in_prologue;
  std::pair<std::uint32_t, std::uint32_t> link;
  for (InlinedCall& call : read.calls) {
    call.method_id = reader.address();
    offset += reader.difference();
    if (offset < in_epilogue) call.call_offset = offset;
    link.first += reader.difference();
    link.second += reader.difference();
    links.push_back(link);
  }
  std::vector<bool> has_caller(call_count);
  for (std::uint32_t caller = 0; caller < call_count; ++caller) {
    for (std::uint32_t callee = links[caller].first; callee != 0; callee = links[callee].second) {
      if (callee <= caller || callee >= call_count || has_caller[callee]) return {};
      has_caller[callee] = true;
      read.calls[callee].caller = caller;
    }
  }
  offset = in_prologue;
  for (std::uint32_t index = 0, start = 0, method = 0; index < place_count; ++index) {
    start += reader.number();
    method += reader.difference();
    offset += reader.difference();
    reader.number();
    if (method >= call_count || (method != 0 && !has_caller[method])) return {};
    add_il_place(start, offset, method, read.places);
  }
  return reader.ok() ? read : CompilerRecord();
}

// They tell how to replace a method while it runs, and end with the place of each of its locals.
std::uint64_t size_of_patchpoints(ByteReader reader, unsigned major_version) {
  constexpr std::uint64_t numbers = 6;
  if (major_version < 7) return reader.read<std::uint32_t>();
  const std::uint64_t words = major_version < 10 ? 1 : 2;
  reader.take(8 * words);
  return 8 * words + 4 * (numbers + reader.read<std::uint32_t>());
}

}  // namespace

void add_il_place(std::uint32_t start, std::uint32_t offset, std::uint32_t method, std::vector<IlPlace>& places) {
  if (offset == in_epilogue) places.push_back({start, std::nullopt, method});
  if (offset == in_prologue || offset < in_epilogue)
    places.push_back({start, offset == in_prologue ? 0 : offset, method});
}

std::vector<IlPlace> read_il_places(Bytes record, bool is_packed) {
  return read_bounds(record, is_packed).value_or(std::vector<IlPlace>());
}

std::optional<CompilerRecord> read_compiler_record(Bytes record, unsigned major_version) {
  enum Extra : std::uint8_t { patchpoints = 1, inlining = 2 };
  ByteReader reader(record);
  const std::uint8_t extras = reader.byte();
  if (extras > (patchpoints | inlining)) return CompilerRecord();
  if ((extras & patchpoints) != 0) reader.take(size_of_patchpoints(reader, major_version));
  CompilerRecord read;
  if ((extras & inlining) != 0) read = read_inlining(reader.take(reader.read<std::uint32_t>()));
  if (!reader.ok()) return std::nullopt;
  if (!read.places.empty()) return read;
  auto places = read_bounds(slice(record, reader.offset()), major_version >= 10);
  if (!places) return std::nullopt;
  return CompilerRecord{{}, std::move(*places)};
}

}  // namespace sampler::symbols
