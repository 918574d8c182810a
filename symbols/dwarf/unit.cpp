#include "symbols/dwarf/unit.h"

namespace sampler::symbols {
namespace {

constexpr int deepest_nesting = 512;

std::uint32_t small_number(const Die& die, Dwarf_Half attribute) {
  return static_cast<std::uint32_t>(die.number(attribute).value_or(0));
}

}  // namespace

Unit::Unit(Die root, SplitUnit split)
    : lines_(root.session().contents(".debug_line"), root.section_offset(DW_AT_stmt_list).value_or(UINT64_MAX)),
      files_(root.source_files()),
      addresses_(split.root ? UnitAddresses(root).for_split_unit(root, split.root) : UnitAddresses(root)),
      split_(std::move(split)),
      root_(std::move(split_.root ? split_.root : root)),
      names_(root_) {
  index_functions(root_, false, 0);
  sort_by_start(functions_);
}

// Most functions are only declared, or inlined, and libdwarf is slow to find that an attribute is absent.
bool Unit::may_have_code(const Die& function) {
  const auto [entry, is_new] = has_addresses_.try_emplace(function.abbreviation());
  if (is_new) entry->second = function.form(DW_AT_low_pc) != 0 || function.form(DW_AT_ranges) != 0;
  return entry->second;
}

void Unit::index_functions(const Die& parent, bool everywhere, int depth) {
  if (depth > deepest_nesting) return;
  std::vector<std::uint64_t> children;
  for (Die die = parent.first_child(); die; die = die.next_sibling()) {
    if (!everywhere) children.push_back(die.offset());
    const unsigned tag = die.tag();
    if (tag == DW_TAG_subprogram && may_have_code(die)) {
      for (const AddressRange& range : addresses_.ranges(die)) functions_.push_back({range, die.offset()});
    }
    if (everywhere || tag == DW_TAG_namespace) index_functions(die, everywhere, depth + 1);
  }
  if (!everywhere) names_.note_children(parent, std::move(children));
}

// Most of a unit is types. Only lambdas, local classes and some of Rust's methods have their code inside those.
const Unit::Code* Unit::find_function(std::uint64_t address) {
  const Code* function = find_holder(functions_, address);
  if (function != nullptr || std::exchange(searched_everywhere_, true)) return function;
  functions_.clear();
  index_functions(root_, true, 0);
  sort_by_start(functions_);
  return find_holder(functions_, address);
}

void Unit::index_calls(const Die& parent, std::vector<Code>& calls, int depth) const {
  if (depth > deepest_nesting) return;
  for (Die die = parent.first_child(); die; die = die.next_sibling()) {
    const unsigned tag = die.tag();
    if (tag == DW_TAG_inlined_subroutine) {
      for (const AddressRange& range : addresses_.ranges(die)) calls.push_back({range, die.offset()});
    }
    if (tag == DW_TAG_lexical_block) index_calls(die, calls, depth + 1);
  }
}

// Only one level at a time: most of a function's inlined calls are never asked for.
const Unit::Code* Unit::find_call(std::uint64_t parent, std::uint64_t address) {
  const auto [calls, is_new] = calls_.try_emplace(parent);
  if (is_new) index_calls(Die::at(root_.session(), parent), calls->second, 0);
  const auto found = std::ranges::find_if(calls->second, [&](const Code& call) { return call.contains(address); });
  return found != calls->second.end() ? &*found : nullptr;
}

// Compilers differ in which of the scopes around a call holds its entry.
std::optional<std::uint64_t> Unit::find_site(const Die& parent, std::uint64_t return_address, int depth) const {
  for (Die die = parent.first_child(); die && depth <= deepest_nesting; die = die.next_sibling()) {
    const unsigned tag = die.tag();
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
      if (addresses_.address(die, tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc) == return_address)
        return die.offset();
    } else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) {
      if (const auto site = find_site(die, return_address, depth + 1)) return site;
    }
  }
  return std::nullopt;
}

std::optional<CallSite> Unit::call_at(std::uint64_t address) {
  const Code* function = find_function(address);
  const auto site =
      function != nullptr ? find_site(Die::at(root_.session(), function->die), address + 1, 0) : std::nullopt;
  if (!site) return std::nullopt;
  return CallSite{names_.function(function->die).name, names_.function(*site).name};
}

std::string Unit::file_name(std::uint64_t number) const {
  const std::uint64_t index = number - lines_.first_file();
  return index < files_.size() ? files_[index] : std::string();
}

std::vector<SourceFrame> Unit::frames_at(std::uint64_t address) {
  std::vector<SourceFrame> frames(1);
  if (const Code* function = find_function(address)) {
    frames.back() = names_.function(function->die);
    for (const Code* call = find_call(function->die, address); call != nullptr && frames.size() < deepest_nesting;
         call = find_call(call->die, address)) {
      const Die site = Die::at(root_.session(), call->die);
      frames.back().file = file_name(site.number(DW_AT_call_file).value_or(UINT64_MAX));
      frames.back().line = small_number(site, DW_AT_call_line);
      frames.back().discriminator = small_number(site, DW_AT_GNU_discriminator);
      frames.push_back(names_.function(call->die));
      if (frames.back().name.empty()) frames.back().name = "[inlined]";
    }
  }
  if (const LineTable::Row* row = lines_.find(address)) {
    frames.back().file = file_name(row->file);
    frames.back().line = row->line;
    frames.back().discriminator = row->discriminator;
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace sampler::symbols
