#include "symbols/elf/dynamic_sections.h"

#include <map>

namespace sampler::symbols {
namespace {

// No entry gives the number of symbols, but the last of them ends the last chain of the hash table.
std::uint64_t count_by_gnu_hash(Bytes table) {
  ByteReader reader(table);
  const std::uint64_t bucket_count = reader.read<std::uint32_t>();
  const std::uint64_t first_hashed = reader.read<std::uint32_t>();
  const std::uint64_t filter_words = reader.read<std::uint32_t>();
  reader.take(4 + filter_words * 8);
  std::uint64_t last = 0;
  for (ByteReader buckets(reader.take(bucket_count * 4)); !buckets.at_end();)
    last = std::max<std::uint64_t>(last, buckets.read<std::uint32_t>());
  if (last < first_hashed) return first_hashed;
  reader.take((last - first_hashed) * 4);
  while (!reader.at_end() && (reader.read<std::uint32_t>() & 1) == 0) ++last;
  return last + 1;
}

}  // namespace

std::vector<ElfSection> sections_from_segments(const ElfFile& file) {
  std::map<Elf64_Sxword, std::uint64_t> dynamic;
  std::vector<ElfSection> sections;
  const auto add = [&](const char* name, Elf64_Word type, Elf64_Xword flags, std::uint64_t address,
                       std::uint64_t size) {
    const Bytes bytes = slice(file.loaded_at(address), 0, size);
    const auto offset = static_cast<std::uint64_t>(bytes.empty() ? 0 : bytes.data() - file.bytes().data());
    sections.emplace_back(name, Elf64_Shdr{0, type, flags, address, offset, bytes.size()}, file.bytes());
  };
  const auto segment = std::ranges::find(file.segments(), PT_DYNAMIC, &Elf64_Phdr::p_type);
  for (ByteReader reader(
           segment != file.segments().end() ? slice(file.bytes(), segment->p_offset, segment->p_filesz) : Bytes());
       !reader.at_end();) {
    const auto entry = reader.read<Elf64_Dyn>();
    if (entry.d_tag == DT_NULL) break;
    dynamic[entry.d_tag] = entry.d_un.d_val;
  }

  // First, because the symbols' link is left at zero.
  add(".dynstr", SHT_STRTAB, 0, dynamic[DT_STRTAB], dynamic[DT_STRSZ]);
  const std::uint64_t count = dynamic[DT_HASH] != 0
                                  ? ByteReader(file.loaded_at(dynamic[DT_HASH]), 4).read<std::uint32_t>()
                              : dynamic[DT_GNU_HASH] != 0 ? count_by_gnu_hash(file.loaded_at(dynamic[DT_GNU_HASH]))
                                                          : 0;
  add(".dynsym", SHT_DYNSYM, 0, dynamic[DT_SYMTAB], count * sizeof(Elf64_Sym));
  for (const Elf64_Phdr& load : file.segments()) {
    if (load.p_type == PT_LOAD && (load.p_flags & PF_X) != 0)
      add(".text", SHT_PROGBITS, SHF_EXECINSTR, load.p_vaddr, load.p_filesz);
  }
  return sections;
}

}  // namespace sampler::symbols
