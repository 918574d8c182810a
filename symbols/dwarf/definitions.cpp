#include "symbols/dwarf/definitions.h"

#include <set>

#include "symbols/dwarf/die_names.h"

namespace sampler::symbols {

Definitions::Definitions(const DwarfSession& session, std::span<const std::uint64_t> roots) : session_(session) {
  for (const std::uint64_t offset : roots) {
    if (const Die root = Die::at(session, offset)) add(root, UnitAddresses(root), 0);
  }
}

void Definitions::add(const Die& parent, const UnitAddresses& addresses, int depth) {
  constexpr int deepest_namespace = 32;
  for (Die die = parent.first_child(); die; die = die.next_sibling()) {
    const unsigned tag = die.tag();
    if (tag == DW_TAG_namespace && depth < deepest_namespace) add(die, addresses, depth + 1);
    if (tag != DW_TAG_subprogram || die.form(DW_AT_declaration) != 0) continue;
    for (const AddressRange& range : addresses.ranges(die)) entries_.emplace(range.start, die.offset());
    const Die declaration = die.referred(DW_AT_specification);
    const Die& named = declaration ? declaration : die;
    names_.insert({named.text(DW_AT_name), named.text(DW_AT_linkage_name)});
  }
}

std::vector<SourceFrame> Definitions::at(std::uint64_t address) const {
  std::vector<SourceFrame> functions;
  std::set<std::string> seen = {""};
  for (auto [entry, end] = entries_.equal_range(address); entry != end; ++entry) {
    const Die root = Die::at(session_, entry->second).unit();
    SourceFrame function = root ? DieNames(root).function(entry->second) : SourceFrame();
    if (seen.insert(function.name).second) functions.push_back(std::move(function));
  }
  return functions;
}

}  // namespace sampler::symbols
