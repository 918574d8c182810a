#include "symbols/pe/pe_file.h"

#include <charconv>

namespace sampler::symbols {
namespace {

constexpr std::uint16_t wide_header = 0x20b;

struct CoffHeader {
  std::uint32_t signature;
  std::uint16_t machine;
  std::uint16_t section_count;
  std::uint32_t time_stamp;
  std::uint32_t symbols_offset;
  std::uint32_t symbol_count;
  std::uint16_t optional_header_size;
  std::uint16_t flags;
};

struct SectionHeader {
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
  constexpr std::uint32_t executable = 0x2000'0000;
  constexpr std::size_t most_sections = 96;
  if (ByteReader(file.bytes).read<std::uint16_t>() != dos_signature) return nullptr;
  ByteReader reader(file.bytes, ByteReader(file.bytes, 0x3c).read<std::uint32_t>());
  const auto header = reader.read<CoffHeader>();
  const Bytes optional = reader.take(header.optional_header_size);
  if (!reader.ok() || header.signature != pe_signature || header.section_count > most_sections) return nullptr;

  const auto made = std::make_shared<PeFile>();
  made->directories_ = slice(optional, ByteReader(optional).read<std::uint16_t>() == wide_header ? 112 : 96);
  made->optional_header_ = optional;
  made->time_stamp_ = header.time_stamp;
  made->coff_symbols_ = slice(file.bytes, header.symbols_offset, coff_symbol_size * header.symbol_count);
  made->coff_texts_ = slice(file.bytes, header.symbols_offset + coff_symbol_size * header.symbol_count);
  for (std::size_t index = 0; index < header.section_count; ++index) {
    std::string_view name = padded_text(reader.take(8));
    // "/4" stands for a longer name.
    if (std::uint32_t place = 0;
        name.starts_with('/') &&
        std::from_chars(name.data() + 1, name.data() + name.size(), place).ec == std::errc())
      name = made->coff_text(place);
    const auto section = reader.read<SectionHeader>();
    const std::uint64_t size = std::min(section.size, section.file_size);
    made->sections_.push_back({{{section.address, section.address + size}, section.file_offset}, name});
    if ((section.flags & executable) != 0) made->code_.push_back(made->sections_.back());
  }
  sort_by_start(made->code_);
  made->file_ = std::move(file);
  made->file_.keep_for_helper(made->has_dwarf());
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
    if (entry.kind != static_cast<std::uint32_t>(kind)) continue;
    return entry.address != 0 ? slice(loaded_at(entry.address), 0, entry.size)
                              : slice(file_.bytes, entry.file_offset, entry.size);
  }
  return {};
}

std::uint64_t PeFile::linked_base() const {
  return ByteReader(optional_header_).read<std::uint16_t>() == wide_header
             ? ByteReader(optional_header_, 24).read<std::uint64_t>()
             : ByteReader(optional_header_, 28).read<std::uint32_t>();
}

std::string PeFile::build_id() const {
  const Bytes record = debug_record(DebugKind::code_view);
  return padded_text(slice(record, 0, 4)) == "RSDS" ? attach::pdb_build_id(slice(record, 4)) : "";
}

bool PeFile::is_loaded_in(const attach::Region& region) const {
  constexpr std::uint64_t page = 4096;
  const attach::Image& image = *region.image;
  return (loaded_size() + page - 1) / page == (region.end - region.start + page - 1) / page &&
         (image.time_stamp == 0 || image.time_stamp == time_stamp_) &&
         image.checksum == ByteReader(optional_header_, 64).read<std::uint32_t>() &&
         (image.build_id.empty() || image.build_id == build_id());
}

bool PeFile::is_ready_to_run() const {
  return text_at(loaded_at(ByteReader(directory(Directory::clr), 64).read<std::uint32_t>()), 0) == "RTR";
}

}  // namespace sampler::symbols
