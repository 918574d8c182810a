#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/die_names.h"
#include "symbols/dwarf/line_table.h"

namespace sampler::symbols {

// The functions and lines of one compilation unit. A function's inlined calls are read when it is first hit.
class Unit {
 public:
  Unit(const DwarfSession& session, Die root);

  std::vector<SourceFrame> frames_at(std::uint64_t address, DieNames& names);

  std::size_t line_count() const { return lines_.size(); }

 private:
  // Some of the code of a function or of an inlined call.
  struct Code : AddressRange {
    std::uint64_t die = 0;
  };

  void index_functions(const Die& parent, bool everywhere, int depth);
  const Code* find_function(std::uint64_t address);
  void index_calls(const Die& parent, std::vector<Code>& calls, int depth) const;
  std::string file_name(std::uint64_t number) const;

  const DwarfSession& session_;
  Die root_;
  std::uint64_t base_;
  LineTable lines_;
  std::vector<std::string> files_;
  std::vector<Code> functions_;
  bool searched_everywhere_ = false;
  std::unordered_map<std::uint64_t, std::vector<Code>> calls_;  // of each function; outer calls come first
};

}  // namespace sampler::symbols
