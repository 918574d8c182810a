#include "symbols/clr/metadata.h"

#include <bit>
#include <map>
#include <vector>

namespace sampler::symbols {
namespace {

// The columns of each table: 2 or 4 bytes; s, g or b for an offset into a heap; any other letter for a row of the
// tables that `targets` gives.
// clang-format off
constexpr std::array<std::string_view, Metadata::table_count> columns = {
    "2sggg", "Rss", "4ssDfm", "f", "2sb", "m", "422sbp", "p",                 // Module to ParamPtr
    "22s", "tD", "Psb", "2Cb", "AUb", "Fb", "2Sb", "24t",                     // Param to ClassLayout
    "4f", "b", "te", "e", "2sD", "ty", "y", "2sb",                            // FieldLayout to Property
    "2mH", "tMM", "s", "b", "2Wsr", "4f", "44", "4",                          // MethodSemantics to EncMap
    "422224bss", "4", "444", "22224bssb", "4a", "444a", "4sb", "44ssI",       // Assembly to ExportedType
    "44sI", "tt", "22Ts", "Mb", "nD", "", "", "",                             // ManifestResource on
    "bgbg", "db"};                                                            // Document, MethodDebugInformation
// clang-format on

// The lowest bits of such a column say which of the tables it is. 0x3f is one that is not used.
const std::vector<std::uint8_t>& targets(char column) {
  // clang-format off
  static const std::map<char, std::vector<std::uint8_t>> all = {
      {'t', {0x02}}, {'f', {0x04}}, {'m', {0x06}}, {'p', {0x08}}, {'e', {0x14}}, {'y', {0x17}}, {'r', {0x1a}},
      {'a', {0x23}}, {'n', {0x2a}}, {'d', {0x30}},
      {'D', {0x02, 0x01, 0x1b}}, {'C', {0x04, 0x08, 0x17}}, {'F', {0x04, 0x08}}, {'S', {0x02, 0x06, 0x20}},
      {'P', {0x02, 0x01, 0x1a, 0x06, 0x1b}}, {'H', {0x14, 0x17}}, {'M', {0x06, 0x0a}}, {'W', {0x04, 0x06}},
      {'I', {0x26, 0x23, 0x27}}, {'U', {0x3f, 0x3f, 0x06, 0x0a, 0x3f}}, {'R', {0x00, 0x1a, 0x23, 0x01}},
      {'T', {0x02, 0x06}},
      {'A', {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14, 0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26,
             0x27, 0x28, 0x2a, 0x2c, 0x2b}}};
  // clang-format on
  return all.at(column);
}

}  // namespace

Metadata::Metadata(Bytes bytes) {
  constexpr std::uint32_t signature = 0x424a5342;
  ByteReader reader(bytes);
  if (reader.read<std::uint32_t>() != signature) return;
  reader.take(8);
  reader.take(std::uint64_t{reader.read<std::uint32_t>()} + 2);
  Bytes tables;
  for (auto left = reader.read<std::uint16_t>(); left > 0 && reader.ok(); --left) {
    const auto [offset, size] = reader.read<std::array<std::uint32_t, 2>>();
    const std::string_view name = reader.text();
    reader.take(-reader.offset() % 4);
    const Bytes stream = slice(bytes, offset, size);
    if (name == "#~") tables = stream;
    if (name == "#Strings") strings_ = stream;
    if (name == "#Blob") blobs_ = stream;
    if (name == "#GUID") guids_ = stream;
    if (name == "#Pdb") pdb_ = stream;
  }
  lay_out(tables);
}

std::uint8_t Metadata::width_of(char column, std::uint8_t wide_heaps) const {
  if (column == '2' || column == '4') return static_cast<std::uint8_t>(column - '0');
  if (const std::size_t heap = std::string_view("sgb").find(column); heap != std::string_view::npos)
    return (wide_heaps >> heap & 1) != 0 ? 4 : 2;
  const std::vector<std::uint8_t>& tables = targets(column);
  const std::uint32_t most_rows = 0xffffU >> std::bit_width(tables.size() - 1);
  return std::ranges::any_of(tables, [&](std::uint8_t table) { return rows_[table] > most_rows; }) ? 4 : 2;
}

void Metadata::lay_out(Bytes tables) {
  constexpr std::uint8_t has_extra_word = 0x40;
  ByteReader reader(tables, 6);
  const std::uint8_t flags = reader.byte();
  reader.seek(8);
  const auto present = reader.read<std::uint64_t>();
  reader.take(8);
  for (std::size_t table = 0; table < rows_.size(); ++table)
    rows_[table] = (present >> table & 1) != 0 ? reader.read<std::uint32_t>() : 0;
  if ((flags & has_extra_word) != 0) reader.take(4);
  for (std::size_t table = 0; table < table_count; ++table) {
    Layout& layout = layouts_[table];
    std::uint8_t size = 0;
    for (const char column : columns[table]) {
      size = static_cast<std::uint8_t>(size + width_of(column, flags));
      layout.column_starts[++layout.column_count] = size;
    }
    layout.rows = reader.take(std::uint64_t{size} * rows_[table]);
  }
  if (!reader.ok()) rows_ = {};
}

std::uint32_t Metadata::cell(Table table, std::uint32_t row, std::size_t column) const {
  const Layout& layout = layouts_[table];
  if (row - 1 >= rows_[table]) return 0;
  const std::uint64_t row_start = std::uint64_t{row - 1} * layout.column_starts[layout.column_count];
  ByteReader reader(layout.rows, row_start + layout.column_starts[column]);
  const bool is_wide = layout.column_starts[column + 1] - layout.column_starts[column] == 4;
  return is_wide ? reader.read<std::uint32_t>() : reader.read<std::uint16_t>();
}

std::string_view Metadata::text(Table table, std::uint32_t row, std::size_t column) const {
  constexpr std::size_t longest = 1024;
  return text_at(strings_, cell(table, row, column)).substr(0, longest);
}

Bytes Metadata::blob(std::uint32_t offset) const {
  ByteReader reader(blobs_, offset);
  return reader.take(read_compressed(reader));
}

std::uint32_t read_compressed(ByteReader& reader) {
  const std::uint32_t first = reader.byte();
  if (first < 0x80) return first;
  std::uint32_t value = first & (first < 0xc0 ? 0x3f : 0x1f);
  for (int left = first < 0xc0 ? 1 : 3; left > 0; --left) value = value << 8 | reader.byte();
  return value;
}

// The sign is the lowest bit.
std::int32_t read_compressed_signed(ByteReader& reader) {
  const std::uint64_t start = reader.offset();
  const std::uint32_t value = read_compressed(reader);
  const std::uint64_t size = reader.offset() - start;
  const int bits = size == 1 ? 6 : size == 2 ? 13 : 28;
  return static_cast<std::int32_t>(value >> 1) - ((value & 1) != 0 ? 1 << bits : 0);
}

}  // namespace sampler::symbols
