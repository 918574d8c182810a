#include "symbols/elf/symbol_table.h"

#include <tuple>

namespace sampler::symbols {
namespace {

// Of several names for one address, the lowest rank is the one that a programmer would call.
auto rank(const SymbolTable::Entry& entry) {
  return std::tuple(!entry.has_size, entry.binding == STB_LOCAL, entry.name.find_first_not_of('_'),
                    entry.name.size(), entry.name);
}

}  // namespace

SymbolTable::SymbolTable(std::initializer_list<const ElfFile*> files) {
  for (const ElfFile* file : files) {
    if (file != nullptr) add_symbols(*file);
  }
  std::ranges::sort(entries_, {}, &Entry::start);
  for (auto first = entries_.begin(), last = first; first != entries_.end(); first = last) {
    last = std::find_if(first, entries_.end(), [&](const Entry& entry) { return entry.start != first->start; });
    std::sort(first, last, [](const Entry& a, const Entry& b) { return rank(a) < rank(b); });
  }

  std::size_t kept = 0;
  for (const Entry& entry : entries_) {
    if (kept > 0) {
      Entry& previous = entries_[kept - 1];
      const bool is_inner_label = !entry.has_size && previous.has_size && previous.contains(entry.start);
      const bool is_same_code = entry.has_size && previous.start == entry.start && previous.end == entry.end;
      if (is_same_code && entry.name != previous.name) other_names_.push_back(entry);
      if (previous.start == entry.start || is_inner_label) continue;
      if (!previous.has_size) previous.end = std::min(previous.end, entry.start);
    }
    entries_[kept++] = entry;
  }
  entries_.resize(kept);
}

void SymbolTable::add_symbols(const ElfFile& file) {
  for (const bool is_complete : {true, false}) {
    const ElfSection* table = file.section(is_complete ? ".symtab" : ".dynsym");
    if (table == nullptr) continue;
    const Bytes names = file.linked_contents(*table);
    entries_.reserve(entries_.size() + table->contents().size() / sizeof(Elf64_Sym));
    for (ByteReader reader(table->contents()); !reader.at_end();) {
      const auto symbol = reader.read<Elf64_Sym>();
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
      const ElfSection* section = file.code_section(symbol.st_value);
      if (section == nullptr || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
      // The next exported symbol says nothing of where this one ends: stripped functions may lie between.
      if (symbol.st_size == 0 && !is_complete) continue;

      std::string_view name = text_at(names, symbol.st_name);
      if (name.find('@') != std::string_view::npos)
        name = name.substr(0, std::min(name.find("@@"), name.find("@GLIBC")));
      const std::uint64_t end = symbol.st_size > 0 ? symbol.st_value + symbol.st_size : section->addresses().end;
      // On arm64, "$x" and "$d" only mark where code and data begin.
      if (name.empty() || (type == STT_NOTYPE && name.starts_with('$')) || end <= symbol.st_value) continue;
      entries_.push_back({{{symbol.st_value, end}, name},
                          symbol.st_size > 0,
                          static_cast<std::uint8_t>(ELF64_ST_BIND(symbol.st_info))});
    }
  }
}

const SymbolTable::Entry* SymbolTable::find(std::uint64_t address) const {
  // Assembly may put one function inside another.
  constexpr int most_nested = 4;
  auto entry = first_above(entries_, address);
  for (int tried = 0; tried < most_nested && entry != entries_.begin(); ++tried) {
    if ((--entry)->contains(address)) return &*entry;
  }
  return nullptr;
}

std::vector<SymbolTable::Entry> SymbolTable::names_of(const Entry& entry) const {
  std::vector<Entry> names = {entry};
  names.insert(names.end(), std::ranges::lower_bound(other_names_, entry.start, {}, &Entry::start),
               first_above(other_names_, entry.start));
  return names;
}

AddressRange SymbolTable::gap_around(std::uint64_t address) const {
  const auto above = first_above(entries_, address);
  const std::uint64_t start = above == entries_.begin() ? 0 : std::prev(above)->end;
  return {start <= address ? start : 0, above == entries_.end() ? UINT64_MAX : above->start};
}

std::optional<AddressRange> find_export(const ElfFile& file, std::string_view name) {
  const ElfSection* table = file.section(".dynsym");
  if (table == nullptr) return std::nullopt;
  const Bytes names = file.linked_contents(*table);
  for (ByteReader reader(table->contents()); !reader.at_end();) {
    const auto symbol = reader.read<Elf64_Sym>();
    if (symbol.st_shndx != SHN_UNDEF && text_at(slice(names, symbol.st_name, name.size() + 1), 0) == name)
      return AddressRange{symbol.st_value, symbol.st_value + symbol.st_size};
  }
  return std::nullopt;
}

Module::Variables find_variables(const ElfFile& file, std::string_view prefix) {
  Module::Variables found;
  for (const std::string_view name : {".dynsym", ".symtab"}) {
    const ElfSection* table = file.section(name);
    if (table == nullptr || !found.empty()) continue;
    const Bytes names = file.linked_contents(*table);
    for (ByteReader reader(table->contents()); !reader.at_end();) {
      const auto symbol = reader.read<Elf64_Sym>();
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF) continue;
      if (const std::string_view whole = text_at(names, symbol.st_name); whole.starts_with(prefix))
        found.emplace(whole.substr(prefix.size()), symbol.st_value);
    }
  }
  return found;
}

}  // namespace sampler::symbols
