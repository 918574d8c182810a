#include "symbols/elf/aliases.h"

#include "symbols/demangle.h"

namespace sampler::symbols {
namespace {

using NamedSymbol = SymbolTable::Entry;

bool is_mangled(std::string_view name) { return name.starts_with("_Z") || name.starts_with("_R"); }

// A C library gives its functions further names that are weak, or reserved for it.
bool looks_like_alias(const NamedSymbol& symbol) {
  const std::string_view name = symbol.name;
  return symbol.binding == STB_WEAK || name.starts_with("__") || name.starts_with("_IO_") ||
         name.starts_with("_dl_");
}

// As `__libc_malloc` has `malloc` in it.
bool have_one_stem(std::string_view a, std::string_view b) {
  for (std::string_view* name : {&a, &b}) name->remove_prefix(std::min(name->find_first_not_of('_'), name->size()));
  return a.find(b) != std::string_view::npos || b.find(a) != std::string_view::npos;
}

// As the variants C1 and C2 of a constructor are, or a function and GCC's "local alias" of it.
bool are_variants(std::string_view a, std::string_view b) {
  a = a.substr(0, a.find('.'));
  b = b.substr(0, b.find('.'));
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  return a == b || (a.size() == b.size() && at > 0 && (a[at - 1] == 'C' || a[at - 1] == 'D') &&
                    a.substr(at + 1) == b.substr(at + 1));
}

// Of two names in C. A compiler merges only functions that no other file can name.
bool is_alias_of(const NamedSymbol& symbol, const NamedSymbol& other, Linker linker) {
  const bool looks_so = looks_like_alias(symbol) || looks_like_alias(other);
  const bool are_related = have_one_stem(symbol.name, other.name);
  if (linker == Linker::may_merge || linker == Linker::gold) return looks_so && are_related;
  const bool are_global = symbol.binding != STB_LOCAL && other.binding != STB_LOCAL;
  return looks_so || (are_global && (are_related || linker == Linker::merges_nothing));
}

// An alias has no definition of its own. If none of them has one, their file was compiled without -g.
void keep_defined(std::vector<SourceFrame>& functions, const DefinedNames& defined_among) {
  std::vector<std::string> names;
  for (const SourceFrame& function : functions) {
    if (!is_mangled(function.system_name)) names.push_back(function.name);
  }
  const std::set<std::string> defined = names.size() > 1 ? defined_among(names) : std::set<std::string>();
  std::erase_if(functions, [&](const SourceFrame& function) {
    return !defined.empty() && !is_mangled(function.system_name) && !defined.contains(function.name);
  });
}

}  // namespace

Linker linker_of(const ElfFile& file, const ElfFile* debug_file) {
  Linker linker = Linker::unknown;
  for (const ElfFile* each : {&file, debug_file}) {
    if (each == nullptr) continue;
    if (each->section(".note.gnu.gold-version") != nullptr) return Linker::gold;
    const Bytes bytes = each->contents(".comment");
    const std::string_view comment(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (comment.find("LLD") != std::string_view::npos || comment.find("mold") != std::string_view::npos)
      return Linker::may_merge;
    if (!comment.empty()) linker = Linker::merges_nothing;
  }
  return linker;
}

std::vector<SourceFrame> without_aliases(std::span<const SymbolTable::Entry> symbols, Linker linker,
                                         const DefinedNames& defined_among) {
  // Each is compared with those before it. So many are no aliases anyway.
  constexpr std::size_t most_compared = 64;
  std::vector<SourceFrame> functions;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const NamedSymbol& symbol = symbols[index];
    std::string name = display_name(symbol.name);
    const auto is_alias = [&](const NamedSymbol& other) {
      if (are_variants(symbol.name, other.name) && display_name(other.name) == name) return true;
      return !is_mangled(symbol.name) && !is_mangled(other.name) && is_alias_of(symbol, other, linker);
    };
    if (std::ranges::none_of(symbols.first(index).last(std::min(index, most_compared)), is_alias))
      functions.push_back({std::move(name), std::string(symbol.name)});
  }
  keep_defined(functions, defined_among);
  return functions;
}

}  // namespace sampler::symbols
