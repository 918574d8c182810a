#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/die_names.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/unit_addresses.h"
#include "symbols/shared_code.h"

namespace sampler::symbols {

// The part of a unit that `-gsplit-dwarf` left in a file of its own.
struct SplitUnit {
  DwarfSections file;
  std::unique_ptr<DwarfSession> session;  // null if there is none
  Die root;
};

// The functions and lines of one compilation unit. Inlined calls are read when their caller is first hit.
class Unit {
 public:
  Unit(Die root, SplitUnit split);

  std::vector<SourceFrame> frames_at(std::uint64_t address);

  std::optional<CallSite> call_at(std::uint64_t address);

  std::size_t line_count() const { return lines_.size(); }

 private:
  // Some of the code of a function or of an inlined call.
  struct Code : AddressRange {
    std::uint64_t die = 0;
  };

  bool may_have_code(const Die& function);
  void index_functions(const Die& parent, bool everywhere, int depth);
  const Code* find_function(std::uint64_t address);
  const Code* find_call(std::uint64_t parent, std::uint64_t address);
  void index_calls(const Die& parent, std::vector<Code>& calls, int depth) const;
  std::optional<std::uint64_t> find_site(const Die& parent, std::uint64_t return_address, int depth) const;
  std::string file_name(std::uint64_t number) const;

  LineTable lines_;
  std::vector<std::string> files_;
  UnitAddresses addresses_;
  SplitUnit split_;
  Die root_;  // of the entries: the split unit's, if there is one
  DieNames names_;
  std::vector<Code> functions_;
  std::unordered_map<int, bool> has_addresses_;  // by abbreviation
  bool searched_everywhere_ = false;
  std::unordered_map<std::uint64_t, std::vector<Code>> calls_;  // directly in each function or call
};

}  // namespace sampler::symbols
