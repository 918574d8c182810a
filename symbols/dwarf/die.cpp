#include "symbols/dwarf/die.h"

#include <cstring>
#include <span>

namespace sampler::symbols {
namespace {

constexpr Dwarf_Bool in_debug_info = 1;

// `dwz` moves what several programs have in common to a shared file.
bool is_in_shared_file(Dwarf_Half form) { return form == DW_FORM_GNU_strp_alt || form == DW_FORM_GNU_ref_alt; }

bool is_address_index(Dwarf_Half form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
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

template <typename Number, typename Function, typename Handle>
std::optional<std::uint64_t> Die::number_from(Function function, const Handle& handle) const {
  Number value = 0;
  return handle && session_->call(function, handle.get(), &value) ? std::optional<std::uint64_t>(value)
                                                                  : std::nullopt;
}

Die Die::at(const DwarfSession& session, std::uint64_t offset) {
  return from_call(session, dwarf_offdie_b, session.handle(), offset, in_debug_info);
}

Die Die::next_unit(const DwarfSession& session, std::uint64_t& split_id) {
  Dwarf_Unsigned length = 0;
  Dwarf_Unsigned next = 0;
  Dwarf_Half type = 0;
  Dwarf_Sig8 signature = {};
  if (session.handle() == nullptr ||
      !session.call(dwarf_next_cu_header_d, session.handle(), in_debug_info, &length, nullptr, nullptr, nullptr,
                    nullptr, nullptr, &signature, nullptr, &next, &type)) {
    return {};
  }
  Die root = from_call(session, dwarf_siblingof_b, session.handle(), nullptr, in_debug_info);
  std::memcpy(&split_id, &signature, sizeof split_id);
  split_id = root.number(DW_AT_GNU_dwo_id).value_or(split_id);
  return root;
}

Die Die::first_child() const { return die_ ? from_call(*session_, dwarf_child, die_.get()) : Die(); }

Die Die::next_sibling() const {
  Die next = from_call(*session_, dwarf_siblingof_b, session_->handle(), die_.get(), in_debug_info);
  // A damaged sibling link must not lead in a circle.
  return next && next.offset() > offset() ? std::move(next) : Die();
}

Die Die::unit() const {
  const auto root = number_from<Dwarf_Off>(dwarf_CU_dieoffset_given_die, die_);
  return root ? at(*session_, *root) : Die();
}

std::uint64_t Die::offset() const { return number_from<Dwarf_Off>(dwarf_dieoffset, die_).value_or(0); }

unsigned Die::tag() const { return static_cast<unsigned>(number_from<Dwarf_Half>(dwarf_tag, die_).value_or(0)); }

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
  if (!session_->call(dwarf_whatform, handle, &found.form)) return {};
  // For a file that it does not have, libdwarf returns placeholder text as a success.
  const bool is_elsewhere = found.form == DW_FORM_strp_sup || found.form == DW_FORM_ref_sup4 ||
                            found.form == DW_FORM_ref_sup8 || found.form == DW_FORM_ref_sig8 ||
                            (is_in_shared_file(found.form) && session_->shared() == nullptr);
  return is_elsewhere ? Attribute() : std::move(found);
}

std::optional<Die::Address> Die::address(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  const bool is_index = is_address_index(found.form);
  if (!is_index && found.form != DW_FORM_addr) return std::nullopt;
  const auto value =
      number_from<Dwarf_Unsigned>(is_index ? dwarf_get_debug_addr_index : dwarf_formaddr, found.handle);
  return value ? std::optional(Address{*value, is_index}) : std::nullopt;
}

std::optional<std::uint64_t> Die::number(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  const bool is_signed = found.form == DW_FORM_implicit_const || found.form == DW_FORM_sdata;
  return is_signed ? number_from<Dwarf_Signed>(dwarf_formsdata, found.handle)
                   : number_from<Dwarf_Unsigned>(dwarf_formudata, found.handle);
}

std::optional<std::uint64_t> Die::section_offset(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  return number_from<Dwarf_Off>(found.form == DW_FORM_sec_offset ? dwarf_global_formref : dwarf_formudata,
                                found.handle);
}

std::string_view Die::text(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  char* value = nullptr;
  return found.handle && session_->call(dwarf_formstring, found.handle.get(), &value) ? value : "";
}

Die Die::referred(Dwarf_Half attribute) const {
  const Attribute found = find(attribute);
  const auto target = number_from<Dwarf_Off>(dwarf_global_formref, found.handle);
  return target ? at(is_in_shared_file(found.form) ? *session_->shared() : *session_, *target) : Die();
}

std::vector<std::string> Die::source_files() const {
  char** names = nullptr;
  Dwarf_Signed count = 0;
  std::vector<std::string> files;
  if (!session_->call(dwarf_srcfiles, die_.get(), &names, &count)) return files;
  for (char* name : std::span(names, static_cast<std::size_t>(count))) {
    const std::string_view path = name;
    // The placeholder for a folder whose name is in a shared file that was not found.
    files.emplace_back(path.starts_with("<DW_FORM") ? path.substr(path.find('/') + 1) : path);
    dwarf_dealloc(session_->handle(), name, DW_DLA_STRING);
  }
  dwarf_dealloc(session_->handle(), static_cast<void*>(names), DW_DLA_LIST);
  return files;
}

}  // namespace sampler::symbols
