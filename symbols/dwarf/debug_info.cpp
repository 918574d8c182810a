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

DebugInfo::DebugInfo(DwarfFiles files) : files_(std::move(files)), listed_(files_.main) {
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

void DebugInfo::make_room() {
  if (lines_kept_ <= most_lines_kept) return;
  units_.clear();
  isolated_.clear();
  lines_kept_ = 0;
}

std::unique_ptr<Unit> DebugInfo::read_unit(Die root, std::uint64_t split_id) {
  const std::string_view split_name = split_name_of(root);
  SplitUnit split =
      split_name.empty() ? SplitUnit() : find_split_unit(split_name, root.text(DW_AT_comp_dir), split_id);
  auto unit = std::make_unique<Unit>(std::move(root), std::move(split));
  lines_kept_ += unit->line_count();
  return unit;
}

// For more than a few, it costs less to pass all units once.
Unit* DebugInfo::isolated_unit_at(std::uint64_t address) {
  constexpr std::size_t most_isolated = 32;
  const auto header = files_.shared.empty() ? listed_.find(address) : std::nullopt;
  if (!header) return nullptr;
  if (const auto known = isolated_.find(*header); known != isolated_.end()) return known->second.unit.get();
  if (isolated_.size() == most_isolated || has_seen_all_units_) return nullptr;
  make_room();
  IsolatedUnit& isolated = isolated_[*header];
  isolated.session = std::make_unique<DwarfSession>(isolate_unit(files_.main, *header));
  std::uint64_t split_id = 0;
  Die root = Die::next_unit(*isolated.session, split_id);
  const auto has_address = [&](const AddressRange& range) { return range.contains(address); };
  if (root && std::ranges::any_of(UnitAddresses(root).ranges(root), has_address))
    isolated.unit = read_unit(std::move(root), split_id);
  return isolated.unit.get();
}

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
  if (Unit* unit = isolated_unit_at(address)) return unit;
  const UnitRange* range = find_unit(address);
  if (range == nullptr) return nullptr;
  if (const auto known = units_.find(range->root); known != units_.end()) return known->second.get();
  make_room();
  Die root = Die::at(*session_, range->root);
  return root ? (units_[range->root] = read_unit(std::move(root), range->split_id)).get() : nullptr;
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
