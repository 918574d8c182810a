#include "attach/linux/kernel/kernel_symbols.h"

#include <algorithm>

#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/kernel/procfs.h"

namespace sampler::attach {

const KernelSymbols* KernelSymbols::of_this_machine() {
  static const KernelSymbols symbols(read_text("/proc/kallsyms"));
  return symbols.is_empty() ? nullptr : &symbols;
}

// "ffffffffc0a01010 t xfs_iget\t[xfs]"
KernelSymbols::KernelSymbols(std::string_view text) {
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const std::uint64_t address = parse_number<std::uint64_t>(take_word(line), 16).value_or(0);
    const std::string_view type = take_word(line);
    std::string_view name = line.substr(0, line.find('\t'));
    const bool is_in_module = name.size() < line.size();
    if (address == 0 || name.empty() || name.starts_with('$')) continue;
    // The padding before a function has a symbol too.
    const bool is_function = type.find_first_of("tTwW") == 0 && !name.starts_with("__pfx_") && name != "_etext";
    // The compiler's copies of a function are ".isra.0", ".cold" and so on.
    name = is_function ? name.substr(0, std::min<std::size_t>(name.find('.', 1), UINT16_MAX)) : "";
    symbols_.push_back({address, static_cast<std::uint32_t>(names_.size()), static_cast<std::uint16_t>(name.size()),
                        is_in_module});
    names_ += name;
  }
  // Of the names of one address the last is taken, and those with fewer underscores are the usual ones.
  const auto order = [&](const Symbol& symbol) {
    const std::string_view name = std::string_view(names_).substr(symbol.name, symbol.length);
    return std::pair(symbol.address, name.empty() ? 0 : SIZE_MAX - name.find_first_not_of('_'));
  };
  std::ranges::stable_sort(symbols_, {}, order);
}

std::string_view KernelSymbols::name_at(std::uint64_t address) const {
  const auto above = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (above == symbols_.begin()) return unknown;
  const Symbol& symbol = *std::prev(above);
  // The file gives no sizes. Code that was loaded later lies in the gaps between modules, which are whole pages.
  constexpr std::uint64_t page = 4096;
  const std::uint64_t longest = (symbol.is_in_module ? 4 : 32) * page;
  const bool ends_at_next = above != symbols_.end() && above->address - symbol.address <= longest;
  if (symbol.length == 0 || (!ends_at_next && address / page != symbol.address / page)) return unknown;
  return std::string_view(names_).substr(symbol.name, symbol.length);
}

}  // namespace sampler::attach
