#include "symbols/dwarf/debug_info.h"

#include "symbols/dwarf/definitions.h"
#include "symbols/dwarf/package.h"
#include "symbols/dwarf/unit.h"

namespace sampler::symbols {
namespace {

constexpr std::size_t most_lines_kept = 1'500'000;

std::string_view split_name_of(const Die& root) {
  return root.text(root.version() >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
}

}  // namespace

DebugInfo::DebugInfo(DwarfFiles files) : files_(std::move(files)) {
  // Else libdwarf keeps a tree of all that it allocates, which doubles the time. Our wrappers free everything.
  dwarf_set_de_alloc_flag(0);
  if (files_.main.empty()) {
    problems_.emplace_back(
        "its debug information was not read: the file was written over during the recording, or `ulimit -n` is too "
        "low to keep it open");
  }
  session_ = std::make_unique<DwarfSession>(files_.main);
  if (!files_.shared.empty()) session_->tie_to_shared(files_.shared);
}

DebugInfo::~DebugInfo() = default;

SplitUnit DebugInfo::find_split_unit(std::string_view name, std::string_view folder, std::uint64_t split_id) {
  std::string problem =
      std::string(name) + " was not found, so inlined calls are missing; pass --debug-dir with its folder";
  for (const SplitFile& file : files_.find_split(name, folder)) {
    SplitUnit unit = {file.sections};
    unit.session = std::make_unique<DwarfSession>(
        is_package(file.sections) ? extract_split_unit(file.sections, split_id) : file.sections);
    for (std::uint64_t id = 0; (unit.root = Die::next_unit(*unit.session, id));) {
      if (id == split_id) return unit;
    }
    problem = file.path + " is from another build, and was not used";
  }
  problems_.push_back(std::move(problem));
  return {};
}

Unit* DebugInfo::read_unit(const UnitRange& range) {
  Die root = Die::at(*session_, range.root);
  if (!root) return nullptr;
  if (lines_kept_ > most_lines_kept) {
    units_.clear();
    lines_kept_ = 0;
  }
  const std::string_view split_name = split_name_of(root);
  SplitUnit split =
      split_name.empty() ? SplitUnit() : find_split_unit(split_name, root.text(DW_AT_comp_dir), range.split_id);
  const auto& unit = units_[range.root] = std::make_unique<Unit>(std::move(root), std::move(split));
  lines_kept_ += unit->line_count();
  return unit.get();
}

// Not from `.debug_aranges`: Clang writes none, so a program built by two compilers has half a table.
const DebugInfo::UnitRange* DebugInfo::find_unit(std::uint64_t address) {
  for (;;) {
    const auto above = ranges_.upper_bound(address);
    if (above != ranges_.begin() && std::prev(above)->second.contains(address)) return &std::prev(above)->second;
    std::uint64_t split_id = 0;
    const Die root = has_seen_all_units_ ? Die() : Die::next_unit(*session_, split_id);
    has_seen_all_units_ = !root;
    if (!root) return nullptr;
    roots_.push_back(root.offset());
    has_split_units_ |= !split_name_of(root).empty();
    if (root.tag() == DW_TAG_partial_unit) continue;
    for (const AddressRange& range : UnitAddresses(root).ranges(root))
      ranges_.emplace(range.start, UnitRange{range, root.offset(), split_id});
  }
}

Unit* DebugInfo::unit_at(std::uint64_t address) {
  const UnitRange* range = find_unit(address);
  if (range == nullptr) return nullptr;
  const auto known = units_.find(range->root);
  return known != units_.end() ? known->second.get() : read_unit(*range);
}

std::vector<SourceFrame> DebugInfo::frames_at(std::uint64_t address) {
  Unit* unit = unit_at(address);
  return unit != nullptr ? unit->frames_at(address) : std::vector<SourceFrame>();
}

std::optional<CallSite> DebugInfo::call_at(std::uint64_t address) {
  Unit* unit = unit_at(address);
  return unit != nullptr ? unit->call_at(address) : std::nullopt;
}

const Definitions& DebugInfo::definitions() {
  if (!definitions_) {
    find_unit(0);  // which none has
    definitions_ = std::make_unique<Definitions>(*session_, roots_);
  }
  return *definitions_;
}

bool DebugInfo::defines(const std::string& name) {
  return files_.shared.empty() && definitions().has(name) && !has_split_units_;
}

std::vector<SourceFrame> DebugInfo::functions_starting_at(std::uint64_t address) {
  return definitions().at(address);
}

}  // namespace sampler::symbols
