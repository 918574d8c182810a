#include "symbols/clr/mono_symbols.h"

#include <array>

#include "symbols/address_range.h"

namespace sampler::symbols {
namespace {

struct MdbTable {
  std::uint32_t count;
  std::uint32_t offset;
  std::uint32_t size;
};

struct MdbMethod {
  std::uint32_t token;
  std::uint32_t unused;
  std::uint32_t lines;
};

struct MdbPoint {
  std::uint32_t il_offset = 0;
  std::uint32_t file = 1;
  std::uint32_t line = 1;
  bool is_hidden = false;
};

// A part of DWARF's line programs, with the constants that every writer of these files uses.
template <typename Visit>
void run_mdb_program(ByteReader reader, const Visit& visit) {
  enum Opcode : std::uint8_t {
    extended,
    copy,
    advance_offset,
    advance_line,
    set_file,
    add_most = 8,
    first_special
  };
  constexpr std::uint32_t line_range = 8;
  constexpr std::uint8_t negate_hidden = 0x40;
  constexpr std::uint8_t end_sequence = 1;
  constexpr std::uint32_t hidden_line = 0xfeefee;
  for (MdbPoint point; !reader.at_end();) {
    const std::uint8_t opcode = reader.byte();
    if (opcode == extended) {
      const std::uint8_t kind = ByteReader(reader.take(reader.byte())).byte();
      if (kind == end_sequence) return;
      point.is_hidden ^= kind == negate_hidden;
    }
    if (opcode == advance_offset) point.il_offset += static_cast<std::uint32_t>(reader.uleb());
    if (opcode == advance_line) point.line += static_cast<std::uint32_t>(reader.uleb());
    if (opcode == set_file) point.file = static_cast<std::uint32_t>(reader.uleb());
    if (opcode == add_most) point.il_offset += (255 - first_special) / line_range;
    if (opcode >= first_special) {
      point.il_offset += (opcode - first_special) / line_range;
      point.line += (opcode - first_special) % line_range - 1;
    }
    if ((opcode == copy || opcode >= first_special) && !point.is_hidden && point.line != hidden_line) visit(point);
  }
}

}  // namespace

MonoSymbols::MonoSymbols(attach::FileBytes file) : file_(std::move(file)) {
  constexpr std::array<std::uint64_t, 2> magic_and_version = {0x45e8'2623'fd7f'a614, 50};
  file_.keep_for_helper(false);
  ByteReader reader(file_.bytes);
  if (reader.read<std::array<std::uint64_t, 2>>() != magic_and_version) return;
  module_id_ = reader.take(16);
  const auto [data, units, sources, methods] = reader.read<std::array<MdbTable, 4>>();
  sources_ = slice(file_.bytes, sources.offset, sources.size);
  methods_ = slice(file_.bytes, methods.offset, methods.size);
}

std::string MonoSymbols::file_name(std::uint32_t index) const {
  constexpr std::uint64_t longest = 4096;
  ByteReader reader(file_.bytes, ByteReader(sources_, 8 * std::uint64_t{index} - 4).read<std::uint32_t>());
  const Bytes name = reader.offset() != 0 ? reader.take(std::min(reader.uleb(), longest)) : Bytes();
  return {name.begin(), name.end()};
}

void MonoSymbols::locate(std::uint32_t method, std::optional<std::uint32_t> il_offset, SourceFrame& source) const {
  const std::uint32_t token = 0x600'0000 | method;
  const auto entry_at = [&](std::uint64_t index) {
    return ByteReader(methods_, index * sizeof(MdbMethod)).read<MdbMethod>();
  };
  const MdbMethod entry = entry_at(count_while(methods_.size() / sizeof(MdbMethod),
                                               [&](std::uint64_t index) { return entry_at(index).token < token; }));
  if (entry.token != token || entry.lines == 0) return;
  std::optional<MdbPoint> first;
  std::optional<MdbPoint> found;
  run_mdb_program(ByteReader(file_.bytes, entry.lines), [&](const MdbPoint& point) {
    if (!first) first = found = point;
    if (il_offset && point.il_offset <= *il_offset) found = point;
  });
  if (!first) return;
  source.file = file_name(found->file);
  source.start_line = found->file == first->file ? first->line : 0;
  source.line = il_offset ? found->line : 0;
}

}  // namespace sampler::symbols
