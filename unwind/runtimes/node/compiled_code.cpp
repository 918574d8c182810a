#include "unwind/runtimes/node/compiled_code.h"

#include "symbols/byte_reader.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

using symbols::ByteReader;

constexpr std::uint64_t stream_code = 8;
constexpr std::uint64_t largest_code = 4U << 20;
constexpr std::size_t most_bytes = 32U << 20;

// Both have 1 added. The lowest bit marks a position in V8's own source.
Position unpack(std::uint64_t bits) {
  if ((bits & 1) != 0) return {};
  return {static_cast<std::int64_t>(bits >> 1 & 0x3fff'ffff) - 1,
          static_cast<std::int64_t>(bits >> 31 & 0xffff) - 1};
}

std::uint64_t read_signed(ByteReader& reader) {
  const std::uint64_t number = reader.uleb();
  return number >> 1 ^ (0 - (number & 1));
}

}  // namespace

// Each entry has two differences. The sign of the first only tells statements from expressions.
Position position_at(attach::Bytes table, std::uint64_t offset) {
  std::uint64_t at = 0;
  std::uint64_t bits = 0;
  for (ByteReader reader(table); !reader.at_end(); bits += read_signed(reader)) {
    const std::uint64_t step = read_signed(reader);
    at += static_cast<std::int64_t>(step) >= 0 ? step : ~step;
    if (static_cast<std::int64_t>(at) > static_cast<std::int64_t>(offset)) break;
  }
  return unpack(bits);
}

std::vector<symbols::SourceFrame> CompiledCode::sources_at(std::uint64_t pc) const {
  std::vector<symbols::SourceFrame> sources;
  Position position = position_at(positions, pc - start);
  for (; position.inlining >= 0; position = inlinings[position.inlining].call) {
    if (position.inlining >= std::ssize(inlinings) || sources.size() >= inlinings.size()) return {function->source};
    sources.push_back(inlinings[position.inlining].function->at(position.offset));
  }
  sources.push_back(function->at(position.offset));
  return sources;
}

void CodeSpace::start_round() {
  ++round_;
  if (bytes_ < most_bytes) return;
  known_.clear();
  bytes_ = 0;
}

std::uint64_t CodeSpace::mark_now(std::uint64_t stream) const {
  const auto& field = heap_.layout.code;
  const std::uint64_t code = heap_.field(stream, stream_code);
  const std::vector<std::uint8_t> fields = heap_.process.read_bytes(code - 1, 64);
  // All the rest may be the same for a successor. Baseline code has no id, and gives no names.
  const std::uint64_t id = heap_.item(word_in(fields, field.deopt_data), heap_.layout.deopt.id);
  const bool is_optimised = (word_in(fields, field.flags) & 15) > field.baseline_kind;
  return mix({code, is_optimised ? id : 0, word_in(fields, field.deopt_data), word_in(fields, field.positions),
              word_in(fields, field.start), ByteReader(fields, field.size).read<std::uint32_t>()});
}

// Instructions follow the header of their object, which starts with its map and a pointer to the `Code`.
std::uint64_t CodeSpace::find_stream(std::uint64_t pc) {
  constexpr std::uint64_t page = 4096;
  constexpr std::uint64_t alignment = 16;
  int tries_left = 64;
  for (std::uint64_t end = pc / alignment * alignment, start = 0; pc - end < largest_code && end >= page;
       end = start) {
    start = (end - 1) / page * page;
    const std::vector<std::uint8_t> bytes = heap_.process.read_bytes(start, end - start);
    if (bytes.size() < end - start) break;
    for (std::uint64_t at = bytes.size(); at >= alignment;) {
      at -= alignment;
      const std::uint64_t map = word_in(bytes, at);
      if (!is_object(map) || !is_object(word_in(bytes, at + stream_code))) continue;
      if (map == stream_map_ || heap_.type_of(start + at + 1) == heap_.layout.type.instructions) {
        stream_map_ = map;
        return start + at + 1;
      }
      if (--tries_left == 0) return 0;
    }
  }
  return 0;
}

// The first literals are the functions that were inlined.
bool CodeSpace::read_optimised(std::uint64_t code, CompiledCode& compiled) {
  constexpr std::uint64_t weak = 2;
  constexpr std::size_t inlining_size = 16;
  constexpr std::size_t most_inlinings = 4096;
  const Layout& layout = heap_.layout;
  const std::uint64_t data = heap_.field(code, layout.code.deopt_data);
  const std::uint64_t shared = heap_.item(data, layout.deopt.shared);
  // From V8 12 on it has a wrapper.
  compiled.function =
      functions_.find(heap_.type_of(shared) == layout.type.shared ? shared : heap_.field(shared, 8));
  compiled.positions = heap_.bytes_of(heap_.field(code, layout.code.positions));
  const std::uint64_t literals = heap_.item(data, layout.deopt.literals);
  const std::vector<std::uint8_t> inlinings = heap_.bytes_of(heap_.item(data, layout.deopt.inlinings));
  for (std::size_t at = 0; at < std::min(inlinings.size(), most_inlinings * inlining_size); at += inlining_size) {
    const auto index = ByteReader(inlinings, at + 8).read<std::int32_t>();
    auto function = index < 0 ? compiled.function
                              : functions_.find(heap_.item(literals, static_cast<std::uint64_t>(index)) & ~weak);
    if (!function) break;
    compiled.inlinings.push_back({std::move(function), unpack(word_in(inlinings, at))});
  }
  bytes_ += compiled.positions.size() + 2 * inlinings.size();
  return compiled.function != nullptr;
}

std::optional<CompiledCode> CodeSpace::read(std::uint64_t stream) {
  constexpr std::uint64_t longest_header = 128;
  const auto& field = heap_.layout.code;
  const std::uint64_t mark = mark_now(stream);
  const std::uint64_t code = heap_.field(stream, stream_code);
  const std::uint64_t start = heap_.field(code, field.start);
  const std::uint64_t size = static_cast<std::uint32_t>(heap_.field(code, field.size));
  if (heap_.type_of(code) != heap_.layout.type.code || start - stream > longest_header || size > largest_code)
    return std::nullopt;
  CompiledCode compiled = {{start, start + size}};
  const std::uint64_t kind = heap_.field(code, field.flags) & 15;
  compiled.tier = kind == field.baseline_kind  ? symbols::Tier::baseline
                  : kind > field.baseline_kind ? symbols::Tier::optimised
                                               : symbols::Tier::unknown;
  if ((compiled.tier == symbols::Tier::optimised && !read_optimised(code, compiled)) || mark_now(stream) != mark)
    return std::nullopt;
  compiled.stream = stream;
  compiled.mark = mark;
  compiled.epoch = heap_.epoch();
  compiled.round = round_;
  bytes_ += sizeof compiled;
  return compiled;
}

CompiledCode* CodeSpace::find(std::uint64_t pc) {
  if (const auto above = known_.upper_bound(pc); above != known_.begin() && std::prev(above)->second.contains(pc)) {
    CompiledCode& known = std::prev(above)->second;
    if (std::exchange(known.round, round_) == round_ || mark_now(known.stream) == known.mark ||
        !heap_.process.is_alive())
      return &known;
    known_.erase(std::prev(above));
  }
  const std::uint64_t stream = find_stream(pc);
  std::optional<CompiledCode> compiled = stream != 0 ? read(stream) : std::nullopt;
  if (!compiled || !compiled->contains(pc)) return nullptr;
  const symbols::AddressRange range = *compiled;
  known_.erase(known_.lower_bound(range.start), known_.lower_bound(range.end));
  return &known_.emplace(range.start, std::move(*compiled)).first->second;
}

}  // namespace sampler::unwind::node
