#pragma once

#include <elf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/byte_reader.h"
#include "symbols/elf/decompress.h"

namespace sampler::symbols {

class ElfSection {
 public:
  ElfSection(std::string_view name, const Elf64_Shdr& header, Bytes file);

  // `.zdebug_info` is called `.debug_info` here.
  const std::string& name() const { return name_; }
  const Elf64_Shdr& header() const { return header_; }
  AddressRange addresses() const { return {header_.sh_addr, header_.sh_addr + header_.sh_size}; }
  bool is_code() const { return (header_.sh_flags & SHF_EXECINSTR) != 0; }

  // Both as after unpacking, which is done on first use. A damaged section has no contents.
  std::uint64_t size() const { return size_; }
  Bytes contents() const;
  bool is_too_large() const { return compression_ != Compression::none && !may_unpack(stored_.size(), size_); }

 private:
  std::string name_;
  Elf64_Shdr header_;
  Bytes stored_;
  std::uint64_t size_;
  Compression compression_ = Compression::none;
  mutable std::optional<attach::FileBytes> unpacked_;
};

// In hexadecimal; empty if it is too long to be one.
std::string spell_build_id(Bytes id);

// A bounds-checked view of a 64-bit little-endian ELF file. Whatever is damaged reads as absent.
class ElfFile {
 public:
  // Null if it is not such a file.
  static std::unique_ptr<ElfFile> open(attach::FileBytes file);

  // For another thread. Unlike `open`, it reads nothing of a file that may have changed since.
  std::unique_ptr<ElfFile> clone() const;

  const attach::FileBytes& source() const { return file_; }
  Bytes bytes() const { return file_.bytes; }
  unsigned machine() const { return header_.e_machine; }
  std::uint64_t entry_point() const { return header_.e_entry; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const std::vector<ElfSection>& sections() const { return sections_; }

  // Null unless it is there with contents.
  const ElfSection* section(std::string_view name) const;
  Bytes contents(std::string_view name) const;
  Bytes linked_contents(const ElfSection& section) const;
  const ElfSection* code_section(std::uint64_t address) const;

  // What is loaded from `address` to the end of its segment.
  Bytes loaded_at(std::uint64_t address) const;

  // In hexadecimal; empty if there is none. Go's own stands in for one.
  std::string build_id() const;

 private:
  void read_segments();
  void read_sections();
  void list_code_sections();

  attach::FileBytes file_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<ElfSection> sections_;
  std::vector<const ElfSection*> code_sections_;
};

}  // namespace sampler::symbols
