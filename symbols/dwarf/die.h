#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/dwarf/session.h"

namespace sampler::symbols {

// One entry of `.debug_info`, or none. What is damaged reads as absent.
class Die {
 public:
  Die() = default;
  static Die at(const DwarfSession& session, std::uint64_t offset);
  // The root of the next unit; none after the last.
  static Die next_unit(const DwarfSession& session);

  explicit operator bool() const { return die_ != nullptr; }

  Die first_child() const;
  Die next_sibling() const;

  std::uint64_t offset() const;
  std::uint64_t unit_offset() const;  // of its unit's root
  unsigned tag() const;
  unsigned version() const;

  std::optional<std::uint64_t> number(Dwarf_Half attribute) const;
  std::optional<std::uint64_t> section_offset(Dwarf_Half attribute) const;
  std::string_view text(Dwarf_Half attribute) const;  // lives as long as the session
  Die referred(Dwarf_Half attribute) const;

  std::optional<std::uint64_t> low_pc() const;
  // Its code, less what the linker dropped. `unit_base` is the `low_pc` of its unit.
  std::vector<AddressRange> ranges(std::uint64_t unit_base) const;

  // Of a unit's root: the files that its line table lists.
  std::vector<std::string> source_files() const;

 private:
  struct Free {
    void operator()(Dwarf_Die die) const { dwarf_dealloc_die(die); }
    void operator()(Dwarf_Attribute attribute) const { dwarf_dealloc_attribute(attribute); }
  };
  struct Attribute {
    std::unique_ptr<Dwarf_Attribute_s, Free> handle;
    Dwarf_Half form = 0;
  };

  template <typename Function, typename... Arguments>
  static Die from_call(const DwarfSession& session, Function function, Arguments... arguments);

  Attribute find(Dwarf_Half attribute) const;
  void add_ranges_v4(std::uint64_t list, std::uint64_t base, std::vector<AddressRange>& ranges) const;
  void add_ranges_v5(const Attribute& attribute, std::uint64_t list, std::vector<AddressRange>& ranges) const;

  const DwarfSession* session_ = nullptr;
  std::unique_ptr<Dwarf_Die_s, Free> die_;
};

}  // namespace sampler::symbols
