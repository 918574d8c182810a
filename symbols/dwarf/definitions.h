#pragma once

#include <unordered_map>
#include <unordered_set>

#include "symbols/dwarf/unit_addresses.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

// The functions that some units define outside any other function.
class Definitions {
 public:
  // Visits each unit's root and namespaces.
  Definitions(const DwarfSession& session, std::span<const std::uint64_t> roots);

  // For a name that is not mangled. It counts even if the function's code was dropped.
  bool has(std::string_view name) const { return names_.contains(name); }

  // Those whose code starts at `address`, each once.
  std::vector<SourceFrame> at(std::uint64_t address) const;

 private:
  void add(const Die& parent, const UnitAddresses& addresses, int depth);

  const DwarfSession& session_;
  std::unordered_set<std::string_view> names_;
  std::unordered_multimap<std::uint64_t, std::uint64_t> entries_;  // by where their code starts
};

}  // namespace sampler::symbols
