#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/dwarf/listed_units.h"
#include "symbols/module_names.h"

namespace sampler::symbols {

class Definitions;
class Die;
class DwarfSession;
class Unit;
struct SplitUnit;

struct SplitFile {
  std::string path;
  DwarfSections sections;
};

struct DwarfFiles {
  DwarfSections main;    // empty if the file did not reach the helper
  DwarfSections shared;  // what `dwz` moved out; empty if there is none
  // The `.dwo` and `.dwp` files that may hold a split unit, by its file's name and the folder where it was
  // compiled.
  std::function<std::vector<SplitFile>(std::string_view name, std::string_view folder)> find_split;
};

// Functions, inlined calls and lines from DWARF 2 to 5. A unit is read when an address first falls in it.
class DebugInfo {
 public:
  explicit DebugInfo(DwarfFiles files);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  // The innermost inlined call first. The last frame has no name if only lines cover the address.
  std::vector<SourceFrame> frames_at(std::uint64_t address);

  // The direct call whose last byte is at `address`.
  std::optional<CallSite> call_at(std::uint64_t address);

  // The first call of either visits every unit. `defines` is false for all if some definitions are in other files.
  bool defines(const std::string& name);
  std::vector<SourceFrame> functions_starting_at(std::uint64_t address);

  // What was found wanting since the last call, for the user.
  std::vector<std::string> take_problems() { return std::exchange(problems_, {}); }

 private:
  struct UnitRange : AddressRange {
    std::uint64_t root = 0;
    std::uint64_t split_id = 0;
  };

  struct IsolatedUnit {
    std::unique_ptr<DwarfSession> session;
    std::unique_ptr<Unit> unit;  // null if it cannot stand alone
  };

  Unit* isolated_unit_at(std::uint64_t address);
  const UnitRange* find_unit(std::uint64_t address);
  const Definitions& definitions();
  Unit* unit_at(std::uint64_t address);
  void make_room();
  std::unique_ptr<Unit> read_unit(Die root, std::uint64_t split_id);
  SplitUnit find_split_unit(std::string_view name, std::string_view folder, std::uint64_t split_id);

  DwarfFiles files_;
  std::unique_ptr<DwarfSession> session_;
  ListedUnits listed_;
  std::unordered_map<std::uint64_t, IsolatedUnit> isolated_;  // by their headers
  std::map<std::uint64_t, UnitRange> ranges_;                 // of the units that were passed so far
  std::vector<std::uint64_t> roots_;
  bool has_split_units_ = false;
  bool has_seen_all_units_ = false;
  std::unique_ptr<Definitions> definitions_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Unit>> units_;
  std::size_t lines_kept_ = 0;
  std::vector<std::string> problems_;
};

}  // namespace sampler::symbols
