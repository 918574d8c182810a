#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "symbols/dwarf/session.h"

namespace sampler::symbols {

// One entry of `.debug_info`, or none. What is damaged reads as absent.
class Die {
 public:
  Die() = default;
  static Die at(const DwarfSession& session, std::uint64_t offset);
  // The root of the next unit; none after the last. `split_id` is what pairs a skeleton with its split unit.
  static Die next_unit(const DwarfSession& session, std::uint64_t& split_id);

  explicit operator bool() const { return die_ != nullptr; }
  const DwarfSession& session() const { return *session_; }

  Die first_child() const;
  Die next_sibling() const;
  Die unit() const;

  std::uint64_t offset() const;
  unsigned tag() const;
  // Within a unit, entries of one abbreviation have the same attributes.
  int abbreviation() const { return dwarf_die_abbrev_code(die_.get()); }
  unsigned version() const;

  struct Address {
    std::uint64_t number = 0;
    bool is_index = false;  // into `.debug_addr`
  };

  unsigned form(Dwarf_Half attribute) const { return find(attribute).form; }
  std::optional<Address> address(Dwarf_Half attribute) const;
  std::optional<std::uint64_t> number(Dwarf_Half attribute) const;
  std::optional<std::uint64_t> section_offset(Dwarf_Half attribute) const;
  std::string_view text(Dwarf_Half attribute) const;  // lives as long as the session
  Die referred(Dwarf_Half attribute) const;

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
  template <typename Number, typename Function, typename Handle>
  std::optional<std::uint64_t> number_from(Function function, const Handle& handle) const;

  Attribute find(Dwarf_Half attribute) const;

  const DwarfSession* session_ = nullptr;
  std::unique_ptr<Dwarf_Die_s, Free> die_;
};

}  // namespace sampler::symbols
