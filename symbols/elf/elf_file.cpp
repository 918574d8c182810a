#include "symbols/elf/elf_file.h"

#include <fmt/core.h>

#include "symbols/elf/dynamic_sections.h"

namespace sampler::symbols {
namespace {

constexpr std::uint32_t compressed_with_zstd = 2;  // newer than some supported <elf.h>
constexpr std::uint32_t go_build_id_note = 4;
constexpr std::uint64_t most_sections = 4096;
constexpr std::uint64_t most_segments = 256;

std::string build_id_in(Bytes notes, std::uint64_t alignment) {
  const std::uint64_t mask = alignment == 8 ? 7 : 3;
  for (ByteReader reader(notes); !reader.at_end();) {
    const auto note = reader.read<Elf64_Nhdr>();
    const std::string_view owner = text_at(reader.take(note.n_namesz), 0);
    reader.take(-reader.offset() & mask);
    const Bytes value = reader.take(note.n_descsz);
    reader.take(-reader.offset() & mask);
    if (note.n_type == NT_GNU_BUILD_ID && owner == "GNU") return spell_build_id(value);
    // Its last part is a hash of the file.
    if (note.n_type == go_build_id_note && owner == "Go")
      return spell_build_id(value.last(std::min<std::size_t>(value.size(), 20)));
  }
  return {};
}

}  // namespace

std::string spell_build_id(Bytes id) {
  std::string text;
  for (const std::uint8_t byte : id.size() <= 64 ? id : Bytes()) text += fmt::format("{:02x}", byte);
  return text;
}

ElfSection::ElfSection(std::string_view name, const Elf64_Shdr& header, Bytes file)
    : name_(name.substr(0, 256)),
      header_(header),
      stored_(header.sh_type == SHT_NOBITS ? Bytes() : slice(file, header.sh_offset, header.sh_size)),
      size_(stored_.size()) {
  ByteReader reader(stored_);
  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    const auto packing = reader.read<Elf64_Chdr>();
    size_ = packing.ch_size;
    compression_ = packing.ch_type == ELFCOMPRESS_ZLIB       ? Compression::zlib
                   : packing.ch_type == compressed_with_zstd ? Compression::zstd
                                                             : Compression::unknown;
  } else if (name.starts_with(".zdebug_")) {
    name_.erase(1, 1);
    reader.take(std::string_view("ZLIB").size());
    size_ = __builtin_bswap64(reader.read<std::uint64_t>());
    compression_ = Compression::zlib;
  }
  stored_ = slice(stored_, reader.offset());
}

Bytes ElfSection::contents() const {
  if (compression_ == Compression::none) return stored_;
  if (!unpacked_) unpacked_ = decompress(compression_, stored_, size_);
  return unpacked_->bytes;
}

std::unique_ptr<ElfFile> ElfFile::open(attach::FileBytes file) {
  const auto header = ByteReader(file.bytes).read<Elf64_Ehdr>();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return nullptr;
  }
  auto elf = std::make_unique<ElfFile>();
  elf->file_ = std::move(file);
  elf->header_ = header;
  elf->read_segments();
  elf->read_sections();
  if (std::ranges::none_of(elf->sections_, &ElfSection::is_code) && elf->section(".debug_info") == nullptr &&
      header.e_phnum > 0) {
    elf->sections_ = sections_from_segments(*elf);
  }
  elf->list_code_sections();
  const auto is_dwarf = [](const ElfSection& section) { return section.name().starts_with(".debug_"); };
  elf->file_.keep_for_helper(std::ranges::any_of(elf->sections_, is_dwarf));
  return elf;
}

std::unique_ptr<ElfFile> ElfFile::clone() const {
  auto copy = std::make_unique<ElfFile>(*this);
  copy->list_code_sections();
  return copy;
}

void ElfFile::list_code_sections() {
  code_sections_.clear();
  for (const ElfSection& section : sections_) {
    if (section.is_code()) code_sections_.push_back(&section);
  }
}

void ElfFile::read_segments() {
  ByteReader reader(slice(bytes(), header_.e_phoff,
                          std::min<std::uint64_t>(header_.e_phnum, most_segments) * sizeof(Elf64_Phdr)));
  while (!reader.at_end()) segments_.push_back(reader.read<Elf64_Phdr>());
}

void ElfFile::read_sections() {
  if (header_.e_shoff == 0) return;
  const Bytes table = slice(bytes(), header_.e_shoff);
  const auto header_at = [&](std::uint64_t index) {
    return ByteReader(table, index * sizeof(Elf64_Shdr)).read<Elf64_Shdr>();
  };
  // Numbers too large for the file's header are kept in the first section's.
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : header_at(0).sh_size;
  const Elf64_Shdr names = header_at(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : header_at(0).sh_link);
  for (std::uint64_t index = 0; index < std::min({count, table.size() / sizeof(Elf64_Shdr), most_sections});
       ++index) {
    const Elf64_Shdr header = header_at(index);
    sections_.emplace_back(text_at(slice(bytes(), names.sh_offset, names.sh_size), header.sh_name), header,
                           bytes());
  }
}

const ElfSection* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find_if(
      sections_, [&](const ElfSection& section) { return section.name() == name && section.size() > 0; });
  return found != sections_.end() ? &*found : nullptr;
}

Bytes ElfFile::contents(std::string_view name) const {
  const ElfSection* found = section(name);
  return found != nullptr ? found->contents() : Bytes();
}

Bytes ElfFile::linked_contents(const ElfSection& section) const {
  const std::uint32_t index = section.header().sh_link;
  return index < sections_.size() ? sections_[index].contents() : Bytes();
}

const ElfSection* ElfFile::code_section(std::uint64_t address) const {
  const auto found = std::ranges::find_if(
      code_sections_, [&](const ElfSection* section) { return section->addresses().contains(address); });
  return found != code_sections_.end() ? *found : nullptr;
}

Bytes ElfFile::loaded_at(std::uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
    return slice(slice(bytes(), segment.p_offset, segment.p_filesz), address - segment.p_vaddr);
  }
  return {};
}

std::string ElfFile::build_id() const {
  std::string id = build_id_in(contents(".note.gnu.build-id"), 4);
  for (const Elf64_Phdr& segment : segments_) {
    if (!id.empty() || segment.p_type != PT_NOTE) continue;
    id = build_id_in(slice(bytes(), segment.p_offset, segment.p_filesz), segment.p_align);
  }
  return id.empty() ? build_id_in(contents(".note.go.buildid"), 4) : id;
}

}  // namespace sampler::symbols
