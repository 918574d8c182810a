#include "symbols/pe/pe_symbols.h"

#include <tuple>

namespace sampler::symbols {
namespace {

void add_if_code(const PeFile& file, std::uint64_t address, std::string_view name, std::vector<Symbol>& symbols) {
  for (const Segment& segment : file.code_segments()) {
    if (segment.contains(address) && !name.empty()) symbols.push_back({{address, segment.end}, name});
  }
}

// Of several names, the one that a programmer would call: `NtClose`, not `ZwClose`.
std::vector<Symbol> put_in_order(std::vector<Symbol> symbols) {
  const auto rank = [](const Symbol& symbol) {
    return std::tuple(symbol.start, symbol.name.find_first_not_of('_'), symbol.name.size(), symbol.name);
  };
  std::sort(symbols.begin(), symbols.end(), [&](const Symbol& a, const Symbol& b) { return rank(a) < rank(b); });
  symbols.erase(std::unique(symbols.begin(), symbols.end(),
                            [](const Symbol& a, const Symbol& b) { return a.start == b.start; }),
                symbols.end());
  for (std::size_t index = 1; index < symbols.size(); ++index)
    symbols[index - 1].end = std::min(symbols[index - 1].end, symbols[index].start);
  return symbols;
}

}  // namespace

std::vector<Symbol> read_coff_symbols(const PeFile& file) {
  constexpr std::uint16_t function_type = 0x20;
  constexpr std::uint8_t external = 2;
  std::vector<Symbol> symbols;
  for (ByteReader reader(file.coff_symbols()); !reader.at_end();) {
    const Bytes name = reader.take(8);
    const auto offset = reader.read<std::uint32_t>();
    const auto [section, type] = reader.read<std::array<std::uint16_t, 2>>();
    const std::uint8_t storage = reader.byte();
    reader.take(PeFile::coff_symbol_size * reader.byte());
    if (section - 1U >= file.sections().size() || (type != function_type && storage != external)) continue;
    const auto [short_start, place] = ByteReader(name).read<std::array<std::uint32_t, 2>>();
    add_if_code(file, file.sections()[section - 1].start + offset,
                short_start != 0 ? padded_text(name) : file.coff_text(place), symbols);
  }
  return put_in_order(std::move(symbols));
}

std::vector<Symbol> read_exports(const PeFile& file) {
  const auto [count, functions, names, ordinals] =
      ByteReader(file.directory(PeFile::Directory::exports), 24).read<std::array<std::uint32_t, 4>>();
  ByteReader name_list(file.loaded_at(names));
  ByteReader ordinal_list(file.loaded_at(ordinals));
  std::vector<Symbol> symbols;
  for (std::uint32_t left = std::min(count, 1U << 16); left > 0 && name_list.ok(); --left) {
    ByteReader function(file.loaded_at(functions), 4 * ordinal_list.read<std::uint16_t>());
    add_if_code(file, function.read<std::uint32_t>(), text_at(file.loaded_at(name_list.read<std::uint32_t>()), 0),
                symbols);
  }
  return put_in_order(std::move(symbols));
}

}  // namespace sampler::symbols
