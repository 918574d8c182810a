#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/die.h"
#include "symbols/source_frame.h"

namespace sampler::symbols {

// Names functions from their entries, each once.
class DieNames {
 public:
  // For the entries of the unit at `root`.
  explicit DieNames(const Die& root);

  // The names and the start line of the function, the inlined call or the call site at `offset`.
  const SourceFrame& function(std::uint64_t offset);

  // Spares it a second pass over them.
  void note_children(const Die& parent, std::vector<std::uint64_t> offsets) {
    children_[{&parent.session(), parent.offset()}] = std::move(offsets);
  }

 private:
  SourceFrame describe(Die die);
  std::string scope_of(const Die& die, int depth);
  std::string name_of_scope(const Die& scope, std::string outer, int depth);
  const std::vector<std::uint64_t>& children_of(const Die& parent);

  const DwarfSession& session_;
  bool has_scopes_;
  std::unordered_map<std::uint64_t, SourceFrame> functions_;
  std::map<std::pair<const DwarfSession*, std::uint64_t>, std::vector<std::uint64_t>> children_;
};

}  // namespace sampler::symbols
