#include "symbols/elf/plt.h"

#include <unordered_map>

namespace sampler::symbols {
namespace {

using SlotNames = std::unordered_map<std::uint64_t, std::string_view>;

// The function whose address the loader writes to each slot of the global offset table.
SlotNames read_slot_names(const ElfFile& file, const SymbolTable& symbols) {
  const Bytes imports = file.contents(".dynsym");
  const Bytes names = file.contents(".dynstr");
  SlotNames slots;
  for (const ElfSection& section : file.sections()) {
    if (section.header().sh_type != SHT_RELA) continue;
    for (ByteReader reader(section.contents()); !reader.at_end();) {
      const auto relocation = reader.read<Elf64_Rela>();
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT) {
        const auto symbol =
            ByteReader(imports, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym)).read<Elf64_Sym>();
        slots[relocation.r_offset] = text_at(names, symbol.st_name);
      } else if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        const auto* resolver = symbols.find(static_cast<std::uint64_t>(relocation.r_addend));
        if (resolver != nullptr) slots[relocation.r_offset] = resolver->name;
      }
    }
  }
  return slots;
}

// Linkers lay stubs out differently, but each holds one `jmp *slot(%rip)`.
std::string_view target_of_stub(Bytes code, std::uint64_t address, const SlotNames& slots) {
  constexpr std::uint16_t jump_through_slot = 0x25ff;
  for (std::size_t at = 0; at < code.size(); ++at) {
    ByteReader reader(code, at);
    if (reader.read<std::uint16_t>() != jump_through_slot) continue;
    const std::uint64_t distance = reader.extended<std::int32_t>();
    const auto slot = slots.find(address + reader.offset() + distance);
    if (reader.ok() && slot != slots.end()) return slot->second;
  }
  return {};
}

// Stubs that cannot bind lazily, and have no landing pad, take half the room.
std::uint64_t stub_size(Bytes code) {
  constexpr std::uint16_t two_byte_nop = 0x9066;
  return ByteReader(code, 6).read<std::uint16_t>() == two_byte_nop ? 8 : 16;
}

// Each stub has `adrp x16, page; ldr x17, [x16, slot]`, and ends with `br x17`. The first of a lazy table is none.
void read_arm64_stubs(const ElfSection& section, const SlotNames& slots, std::vector<PltEntry>& entries) {
  std::uint64_t start = section.addresses().start;
  std::uint64_t slot = 0;
  for (ByteReader reader(section.contents()); !reader.at_end();) {
    const std::uint64_t address = section.addresses().start + reader.offset();
    const auto instruction = reader.read<std::uint32_t>();
    if ((instruction & 0x9f00'001f) == 0x9000'0010) {
      const std::int64_t pages =
          (static_cast<std::int32_t>(instruction << 8) >> 13) * 4 + static_cast<int>(instruction >> 29 & 3);
      slot = (address >> 12 << 12) + static_cast<std::uint64_t>(pages * 4096);
    }
    if ((instruction & 0xffc0'03ff) == 0xf940'0211) slot += (instruction >> 10 & 0xfff) * 8;
    if (instruction != 0xd61f'0220) continue;
    if (const auto name = slots.find(slot); name != slots.end())
      entries.push_back({{start, address + 4}, std::string(name->second) + "@plt"});
    start = address + 4;
  }
}

}  // namespace

bool is_plt(const ElfSection& section) { return section.name().starts_with(".plt") || section.name() == ".iplt"; }

std::vector<PltEntry> read_plt(const ElfFile& file, const SymbolTable& symbols) {
  const SlotNames slots = read_slot_names(file, symbols);
  std::vector<PltEntry> entries;
  for (const ElfSection& section : file.sections()) {
    if (!is_plt(section)) continue;
    if (file.machine() == EM_AARCH64) {
      read_arm64_stubs(section, slots, entries);
      continue;
    }
    const std::uint64_t size = stub_size(section.contents());
    for (std::uint64_t offset = 0; offset < section.contents().size(); offset += size) {
      const std::uint64_t address = section.addresses().start + offset;
      const std::string_view target = target_of_stub(slice(section.contents(), offset, size), address, slots);
      if (!target.empty()) entries.push_back({{address, address + size}, std::string(target) + "@plt"});
    }
  }
  sort_by_start(entries);
  return entries;
}

}  // namespace sampler::symbols
