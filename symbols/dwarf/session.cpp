#include "symbols/dwarf/session.h"

#include <algorithm>
#include <array>

namespace sampler::symbols {
namespace {

// libdwarf reads some sections as soon as it sees them, such as the large location lists. Those that are decoded
// here are kept from it too.
bool is_for_libdwarf(std::string_view name) {
  constexpr std::array<std::string_view, 9> names = {".eh_frame",     ".debug_frame", ".debug_info",
                                                     ".debug_abbrev", ".debug_str",   ".debug_line_str",
                                                     ".debug_line",   ".debug_addr",  ".debug_str_offsets"};
  if (name.ends_with(".dwo")) name.remove_suffix(4);
  return std::ranges::find(names, name) != names.end();
}

const DwarfSection& section_at(void* sections, std::size_t index) {
  return (*static_cast<DwarfSections*>(sections))[index];
}
Dwarf_Small length_size(void* /*sections*/) { return 4; }
Dwarf_Small pointer_size(void* /*sections*/) { return 8; }
Dwarf_Unsigned section_count(void* sections) { return static_cast<DwarfSections*>(sections)->size(); }

template <typename Index>
int load_section(void* sections, Index index, Dwarf_Small** data, int* error) {
  const DwarfSection& section = section_at(sections, index);
  const attach::Bytes bytes = section.load ? section.load() : attach::Bytes();
  // libdwarf writes to a section only to relocate it, and is given no relocations.
  *data = const_cast<Dwarf_Small*>(bytes.data());
  *error = DW_DLE_ZLIB_DATA_ERROR;
  return bytes.size() == section.size ? DW_DLV_OK : DW_DLV_ERROR;
}

#ifdef DW_LIBDWARF_VERSION_MAJOR

using Interface = Dwarf_Obj_Access_Interface_a;

int describe_section(void* sections, Dwarf_Unsigned index, Dwarf_Obj_Access_Section_a* description,
                     int* /*error*/) {
  const DwarfSection& section = section_at(sections, index);
  *description = {};
  description->as_name = section.name.c_str();
  description->as_addr = section.address;
  description->as_size = section.size;
  return DW_DLV_OK;
}

Dwarf_Small byte_order(void* /*sections*/) { return DW_END_little; }

// libdwarf checks each section against this, and sizes a hash table by it.
Dwarf_Unsigned file_size(void* sections) {
  Dwarf_Unsigned size = 1024;
  for (const DwarfSection& section : *static_cast<DwarfSections*>(sections)) size += section.size;
  return size;
}

constexpr Dwarf_Obj_Access_Methods_a methods = {describe_section,
                                                byte_order,
                                                length_size,
                                                pointer_size,
                                                file_size,
                                                section_count,
                                                load_section<Dwarf_Unsigned>};

#else

using Interface = Dwarf_Obj_Access_Interface;

int describe_section(void* sections, Dwarf_Half index, Dwarf_Obj_Access_Section* description, int* /*error*/) {
  const DwarfSection& section = section_at(sections, index);
  *description = {};
  description->name = section.name.c_str();
  description->addr = section.address;
  description->size = section.size;
  return DW_DLV_OK;
}

Dwarf_Endianness byte_order(void* /*sections*/) { return DW_OBJECT_LSB; }

constexpr Dwarf_Obj_Access_Methods methods = {describe_section, byte_order,    length_size,
                                              pointer_size,     section_count, load_section<Dwarf_Half>};

#endif

}  // namespace

struct DwarfSession::Access {
  DwarfSections sections = DwarfSections(1);  // as in an ELF file, the first is a blank
  Interface interface = {&sections, &methods};
};

DwarfSession::DwarfSession(DwarfSections sections)
    : sections_(std::move(sections)), access_(std::make_unique<Access>()) {
  for (const DwarfSection& section : sections_) {
    if (section.size > 0 && is_for_libdwarf(section.name)) access_->sections.push_back(section);
  }
  Dwarf_Debug opened = nullptr;
  if (call(dwarf_object_init_b, &access_->interface, nullptr, nullptr, unsigned{DW_GROUPNUMBER_ANY}, &opened))
    handle_ = opened;
}

attach::Bytes DwarfSession::contents(std::string_view section) const { return contents_of(sections_, section); }

void DwarfSession::tie_to_shared(DwarfSections sections) {
  auto shared = std::make_unique<DwarfSession>(std::move(sections));
  if (handle_ != nullptr && shared->handle() != nullptr && call(dwarf_set_tied_dbg, handle_, shared->handle()))
    shared_ = std::move(shared);
}

#ifdef DW_LIBDWARF_VERSION_MAJOR

DwarfSession::~DwarfSession() {
  if (handle_ != nullptr) dwarf_object_finish(handle_);
}

void DwarfSession::free_frame_lists(Dwarf_Cie* cies, Dwarf_Signed cie_count, Dwarf_Fde* fdes,
                                    Dwarf_Signed fde_count) const {
  dwarf_dealloc_fde_cie_list(handle_, cies, cie_count, fdes, fde_count);
}

std::int64_t offset_of(const Dwarf_Regtable_Entry3& entry) { return static_cast<std::int64_t>(entry.dw_offset); }

attach::Bytes expression_of(const Dwarf_Regtable_Entry3& entry) {
  return {static_cast<const std::uint8_t*>(entry.dw_block.bl_data), entry.dw_block.bl_len};
}

#else

DwarfSession::~DwarfSession() {
  if (handle_ != nullptr) call(dwarf_object_finish, handle_);
}

void DwarfSession::free_frame_lists(Dwarf_Cie* cies, Dwarf_Signed cie_count, Dwarf_Fde* fdes,
                                    Dwarf_Signed fde_count) const {
  dwarf_fde_cie_list_dealloc(handle_, cies, cie_count, fdes, fde_count);
}

std::int64_t offset_of(const Dwarf_Regtable_Entry3& entry) {
  return static_cast<std::int64_t>(entry.dw_offset_or_block_len);
}

attach::Bytes expression_of(const Dwarf_Regtable_Entry3& entry) {
  return {static_cast<const std::uint8_t*>(entry.dw_block_ptr), entry.dw_offset_or_block_len};
}

#endif

}  // namespace sampler::symbols
