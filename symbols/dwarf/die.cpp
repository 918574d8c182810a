#include "symbols/dwarf/die.h"

#include <span>

namespace sampler::symbols {
namespace {

constexpr Dwarf_Bool in_debug_info = 1;

// These point into a file shared between programs. Without it libdwarf returns placeholder text as a success.
bool is_in_other_file(Dwarf_Half form) {
  return form == DW_FORM_GNU_strp_alt || form == DW_FORM_GNU_ref_alt || form == DW_FORM_strp_sup ||
         form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8 || form == DW_FORM_ref_sig8;
}

}  // namespace

template <typename Function, typename... Arguments>
Die Die::from_call(const DwarfSession& session, Function function, Arguments... arguments) {
  Die die;
  die.session_ = &session;
  Dwarf_Die found = nullptr;
  if (session.call(function, arguments..., &found)) die.die_.reset(found);
  return die;
}

Die Die::at(const DwarfSession& session, std::uint64_t offset) {
  return from_call(session, dwarf_offdie_b, session.handle(), offset, in_debug_info);
}

Die Die::next_unit(const DwarfSession& session) {
  Dwarf_Unsigned length = 0;
  Dwarf_Unsigned next = 0;
  Dwarf_Half type = 0;
  if (!session.call(dwarf_next_cu_header_d, session.handle(), in_debug_info, &length, nullptr, nullptr, nullptr,
                    nullptr, nullptr, nullptr, nullptr, &next, &type)) {
    return {};
  }
  return from_call(session, dwarf_siblingof_b, session.handle(), nullptr, in_debug_info);
}

Die Die::first_child() const { return die_ ? from_call(*session_, dwarf_child, die_.get()) : Die(); }

Die Die::next_sibling() const {
  Die next = from_call(*session_, dwarf_siblingof_b, session_->handle(), die_.get(), in_debug_info);
  // A damaged sibling link must not lead in a circle.
  return next && next.offset() > offset() ? std::move(next) : Die();
}

std::uint64_t Die::offset() const {
  Dwarf_Off value = 0;
  return session_->call(dwarf_dieoffset, die_.get(), &value) ? value : 0;
}

std::uint64_t Die::unit_offset() const {
  Dwarf_Off value = 0;
  return session_->call(dwarf_CU_dieoffset_given_die, die_.get(), &value) ? value : 0;
}

unsigned Die::tag() const {
  Dwarf_Half value = 0;
  return session_->call(dwarf_tag, die_.get(), &value) ? value : 0;
}

unsigned Die::version() const {
  Dwarf_Half value = 0;
  Dwarf_Half offset_size = 0;
  return dwarf_get_version_of_die(die_.get(), &value, &offset_size) == DW_DLV_OK ? value : 0;
}

Die::Attribute Die::find(Dwarf_Half attribute) const {
  Dwarf_Attribute handle = nullptr;
  if (!die_ || !session_->call(dwarf_attr, die_.get(), attribute, &handle)) return {};
  Attribute found;
  found.handle.reset(handle);
  if (!session_->call(dwarf_whatform, handle, &found.form) || is_in_other_file(found.form)) return {};
  return found;
}

std::optional<std::uint64_t> Die::number(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  if (!found.handle) return std::nullopt;
  if (found.form == DW_FORM_implicit_const || found.form == DW_FORM_sdata) {
    Dwarf_Signed value = 0;
    return session_->call(dwarf_formsdata, found.handle.get(), &value) ? std::optional<std::uint64_t>(value)
                                                                       : std::nullopt;
  }
  Dwarf_Unsigned value = 0;
  return session_->call(dwarf_formudata, found.handle.get(), &value) ? std::optional<std::uint64_t>(value)
                                                                     : std::nullopt;
}

std::optional<std::uint64_t> Die::section_offset(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  if (found.form != DW_FORM_sec_offset) return number(attribute);
  Dwarf_Off value = 0;
  return session_->call(dwarf_global_formref, found.handle.get(), &value) ? std::optional<std::uint64_t>(value)
                                                                          : std::nullopt;
}

std::string_view Die::text(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  char* value = nullptr;
  return found.handle && session_->call(dwarf_formstring, found.handle.get(), &value) ? value : "";
}

Die Die::referred(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  Dwarf_Off target = 0;
  return found.handle && session_->call(dwarf_global_formref, found.handle.get(), &target) ? at(*session_, target)
                                                                                           : Die();
}

std::optional<std::uint64_t> Die::low_pc() const {
  Dwarf_Addr value = 0;
  return session_->call(dwarf_lowpc, die_.get(), &value) ? std::optional<std::uint64_t>(value) : std::nullopt;
}

std::vector<AddressRange> Die::ranges(std::uint64_t unit_base) const {
  std::vector<AddressRange> found;
  const auto low = low_pc();
  Dwarf_Addr high = 0;
  Dwarf_Half form = 0;
  Dwarf_Form_Class kind = DW_FORM_CLASS_UNKNOWN;
  if (low && session_->call(dwarf_highpc_b, die_.get(), &high, &form, &kind)) {
    found.push_back({*low, kind == DW_FORM_CLASS_CONSTANT ? *low + high : high});
  } else if (const auto list = section_offset(DW_AT_ranges)) {
    if (version() >= 5) {
      add_ranges_v5(find(DW_AT_ranges), *list, found);
    } else {
      add_ranges_v4(*list, unit_base, found);
    }
  }
  // Linkers move what they drop to address 0 or 1.
  std::erase_if(found, [](const AddressRange& range) { return range.start <= 1 || range.end <= range.start; });
  return found;
}

void Die::add_ranges_v4(std::uint64_t list, std::uint64_t base, std::vector<AddressRange>& ranges) const {
  Dwarf_Ranges* entries = nullptr;
  Dwarf_Signed count = 0;
  Dwarf_Off real_offset = 0;
  Dwarf_Unsigned size = 0;
  if (!session_->call(dwarf_get_ranges_b, session_->handle(), list, die_.get(), &real_offset, &entries, &count,
                      &size))
    return;
  for (const Dwarf_Ranges& entry : std::span(entries, static_cast<std::size_t>(count))) {
    if (entry.dwr_type == DW_RANGES_ADDRESS_SELECTION) base = entry.dwr_addr2;
    if (entry.dwr_type == DW_RANGES_ENTRY) ranges.push_back({base + entry.dwr_addr1, base + entry.dwr_addr2});
  }
  session_->free_ranges(entries, count);
}

void Die::add_ranges_v5(const Attribute& attribute, std::uint64_t list, std::vector<AddressRange>& ranges) const {
  Dwarf_Rnglists_Head head = nullptr;
  Dwarf_Unsigned count = 0;
  Dwarf_Unsigned real_offset = 0;
  if (!session_->call(dwarf_rnglists_get_rle_head, attribute.handle.get(), attribute.form, list, &head, &count,
                      &real_offset)) {
    return;
  }
  bool base_was_dropped = false;
  for (Dwarf_Unsigned index = 0; index < count; ++index) {
    unsigned size = 0;
    unsigned kind = 0;
    Dwarf_Unsigned raw = 0;
    Dwarf_Unsigned start = 0;
    Dwarf_Unsigned end = 0;
    Dwarf_Bool unknown = 0;
    if (!session_->call(dwarf_get_rnglists_entry_fields_a, head, index, &size, &kind, &raw, &raw, &unknown, &start,
                        &end))
      break;
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
      base_was_dropped = start == 0;
    } else if (unknown == 0 && kind != DW_RLE_end_of_list && !(kind == DW_RLE_offset_pair && base_was_dropped)) {
      ranges.push_back({start, end});
    }
  }
  dwarf_dealloc_rnglists_head(head);
}

std::vector<std::string> Die::source_files() const {
  char** names = nullptr;
  Dwarf_Signed count = 0;
  std::vector<std::string> files;
  if (!session_->call(dwarf_srcfiles, die_.get(), &names, &count)) return files;
  for (char* name : std::span(names, static_cast<std::size_t>(count))) {
    files.emplace_back(name);
    dwarf_dealloc(session_->handle(), name, DW_DLA_STRING);
  }
  dwarf_dealloc(session_->handle(), static_cast<void*>(names), DW_DLA_LIST);
  return files;
}

}  // namespace sampler::symbols
