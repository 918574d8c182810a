#include "symbols/pe/pe_file.h"

namespace sampler::symbols {
namespace {

struct FileHeader {
  std::uint32_t signature;
  std::uint16_t machine;
  std::uint16_t section_count;
  std::array<std::uint32_t, 3> unused;
  std::uint16_t optional_header_size;
  std::uint16_t flags;
};

struct SectionHeader {
  std::array<char, 8> name;
  std::uint32_t size;
  std::uint32_t address;
  std::uint32_t file_size;
  std::uint32_t file_offset;
  std::array<std::uint32_t, 3> unused;
  std::uint32_t flags;
};

struct DebugEntry {
  std::array<std::uint32_t, 3> unused;
  std::uint32_t kind;
  std::uint32_t size;
  std::uint32_t address;
  std::uint32_t file_offset;
};

}  // namespace

std::shared_ptr<const PeFile> PeFile::open(attach::FileBytes file) {
  constexpr std::uint16_t dos_signature = 0x5a4d;
  constexpr std::uint32_t pe_signature = 0x4550;
  constexpr std::uint16_t wide_header = 0x20b;
  constexpr std::uint32_t executable = 0x2000'0000;
  constexpr std::size_t most_sections = 96;
  if (ByteReader(file.bytes).read<std::uint16_t>() != dos_signature) return nullptr;
  ByteReader reader(file.bytes, ByteReader(file.bytes, 0x3c).read<std::uint32_t>());
  const auto header = reader.read<FileHeader>();
  const Bytes optional = reader.take(header.optional_header_size);
  if (!reader.ok() || header.signature != pe_signature || header.section_count > most_sections) return nullptr;

  const auto made = std::make_shared<PeFile>();
  made->directories_ = slice(optional, ByteReader(optional).read<std::uint16_t>() == wide_header ? 112 : 96);
  for (std::size_t index = 0; index < header.section_count; ++index) {
    const auto section = reader.read<SectionHeader>();
    const std::uint64_t size = std::min(section.size, section.file_size);
    made->sections_.push_back({{section.address, section.address + size}, section.file_offset});
    if ((section.flags & executable) != 0) made->code_.push_back(made->sections_.back());
  }
  made->file_ = std::move(file);
  return made;
}

Bytes PeFile::loaded_at(std::uint64_t address) const {
  for (const Segment& section : sections_) {
    if (section.contains(address))
      return slice(file_.bytes, section.file_offset + address - section.start, section.end - address);
  }
  return {};
}

Bytes PeFile::take_part(ByteReader& reader) const {
  const Bytes from = loaded_at(reader.read<std::uint32_t>());
  return slice(from, 0, reader.read<std::uint32_t>());
}

Bytes PeFile::directory(Directory which) const {
  ByteReader reader(directories_, 8 * static_cast<std::uint64_t>(which));
  return take_part(reader);
}

Bytes PeFile::debug_record(DebugKind kind) const {
  for (ByteReader reader(directory(Directory::debug)); !reader.at_end();) {
    const auto entry = reader.read<DebugEntry>();
    if (entry.kind == static_cast<std::uint32_t>(kind)) return slice(file_.bytes, entry.file_offset, entry.size);
  }
  return {};
}

}  // namespace sampler::symbols
