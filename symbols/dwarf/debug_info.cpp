#include "symbols/dwarf/debug_info.h"

#include <array>

#include "symbols/dwarf/unit.h"

namespace sampler::symbols {
namespace {

constexpr std::size_t most_lines_kept = 1'500'000;

// libdwarf loads some sections as soon as it sees them, such as the large location lists.
std::vector<DwarfSection> only_needed(std::vector<DwarfSection> sections) {
  static constexpr std::array<std::string_view, 9> needed = {
      ".debug_info", ".debug_abbrev",   ".debug_str",    ".debug_line_str",   ".debug_line",
      ".debug_addr", ".debug_rnglists", ".debug_ranges", ".debug_str_offsets"};
  std::erase_if(sections, [](const DwarfSection& section) {
    return section.size == 0 || std::ranges::find(needed, section.name) == needed.end();
  });
  return sections;
}

}  // namespace

DebugInfo::DebugInfo(std::vector<DwarfSection> sections)
    : session_(std::make_unique<DwarfSession>(only_needed(std::move(sections)))),
      names_(std::make_unique<DieNames>(*session_)) {
  if (session_->handle() == nullptr) return;
  // Not from `.debug_aranges`: Clang writes none, so a program built by two compilers has half a table.
  while (const Die root = Die::next_unit(*session_)) {
    for (const AddressRange& range : root.ranges(root.low_pc().value_or(0)))
      ranges_.push_back({range, root.offset()});
  }
  sort_by_start(ranges_);
}

DebugInfo::~DebugInfo() = default;

std::vector<SourceFrame> DebugInfo::frames_at(std::uint64_t address) {
  const UnitRange* range = find_holder(ranges_, address);
  if (range == nullptr) return {};
  if (!units_.contains(range->root)) {
    Die root = Die::at(*session_, range->root);
    if (!root) return {};
    if (lines_kept_ > most_lines_kept) {
      units_.clear();
      lines_kept_ = 0;
    }
    lines_kept_ += (units_[range->root] = std::make_unique<Unit>(*session_, std::move(root)))->line_count();
  }
  return units_[range->root]->frames_at(address, *names_);
}

}  // namespace sampler::symbols
