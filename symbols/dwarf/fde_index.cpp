#include "symbols/dwarf/fde_index.h"

#include <dwarf.h>

namespace sampler::symbols {
namespace {

struct Record {
  Bytes whole;
  std::uint64_t body = 0;            // where its fields start, as an offset in the section
  std::optional<std::uint64_t> cie;  // none if it is a CIE itself
};

std::optional<Record> read_record(const FrameSection& section, std::uint64_t offset) {
  ByteReader reader(section.bytes, offset);
  std::uint64_t length = reader.read<std::uint32_t>();
  const bool is_wide = length == UINT32_MAX;
  if (is_wide) length = reader.read<std::uint64_t>();
  const std::uint64_t id_offset = reader.offset();
  if (slice(section.bytes, id_offset, length).empty()) return std::nullopt;
  const std::uint64_t id = is_wide ? reader.read<std::uint64_t>() : reader.read<std::uint32_t>();
  if (!reader.ok() || reader.offset() > id_offset + length) return std::nullopt;

  Record record = {slice(section.bytes, offset, id_offset + length - offset), reader.offset(), std::nullopt};
  const std::uint64_t cie_mark = section.is_eh_frame ? 0 : is_wide ? UINT64_MAX : UINT32_MAX;
  if (id != cie_mark) record.cie = section.is_eh_frame ? id_offset - id : id;
  return record;
}

std::uint64_t read_number(ByteReader& reader, unsigned encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return reader.read<std::uint64_t>();
    case DW_EH_PE_udata4: return reader.read<std::uint32_t>();
    case DW_EH_PE_udata2: return reader.read<std::uint16_t>();
    case DW_EH_PE_sdata4: return reader.extended<std::int32_t>();
    case DW_EH_PE_sdata2: return reader.extended<std::int16_t>();
    case DW_EH_PE_uleb128: return reader.uleb();
    case DW_EH_PE_sleb128: return static_cast<std::uint64_t>(reader.sleb());
    default: reader.fail(); return 0;
  }
}

// `base` is the address of the reader's first byte.
std::uint64_t read_address(ByteReader& reader, unsigned encoding, std::uint64_t base) {
  const unsigned relation = encoding & 0xf0;
  const std::uint64_t origin = relation == DW_EH_PE_pcrel ? base + reader.offset() : 0;
  if (relation != DW_EH_PE_pcrel && relation != DW_EH_PE_absptr) reader.fail();
  return origin + read_number(reader, encoding);
}

struct Augmentation {
  unsigned address_encoding = DW_EH_PE_absptr;
  bool is_signal_frame = false;
};

Augmentation read_augmentation(ByteReader reader) {
  const std::uint8_t version = reader.byte();
  const std::string_view letters = reader.text();
  Augmentation found = {DW_EH_PE_absptr, letters.find('S') != std::string_view::npos};
  if (!letters.starts_with('z')) return found;
  if (version >= 4) reader.take(2);  // sizes of an address and a segment
  reader.uleb();                     // code alignment
  reader.sleb();                     // data alignment
  reader.uleb();                     // return address column
  reader.uleb();                     // length of what follows
  for (const char letter : letters) {
    if (letter == 'R') found.address_encoding = reader.byte();
    if (letter == 'L') reader.byte();
    if (letter == 'P') read_number(reader, reader.byte());
  }
  return found;
}

std::optional<Fde> read_fde(const FrameSection& section, std::uint64_t offset) {
  const auto record = read_record(section, offset);
  const auto cie = record && record->cie ? read_record(section, *record->cie) : std::nullopt;
  if (!cie || cie->cie) return std::nullopt;
  const Augmentation augmentation = read_augmentation(ByteReader(section.bytes, cie->body));
  ByteReader reader(section.bytes, record->body);
  const std::uint64_t start = read_address(reader, augmentation.address_encoding, section.address);
  const std::uint64_t size = read_number(reader, augmentation.address_encoding);
  if (!reader.ok()) return std::nullopt;
  return Fde{{start, start + size},    cie->whole,          record->whole,
             section.address + offset, section.is_eh_frame, augmentation.is_signal_frame};
}

}  // namespace

std::optional<FdeIndex> FdeIndex::from_header(std::uint64_t address,
                                              const std::function<Bytes(std::uint64_t)>& loaded_at) {
  ByteReader reader(loaded_at(address));
  const std::uint8_t version = reader.byte();
  const std::uint8_t section_encoding = reader.byte();
  const std::uint8_t count_encoding = reader.byte();
  if (version != 1 || reader.byte() != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return std::nullopt;

  FdeIndex index;
  index.section_.address = read_address(reader, section_encoding, address);
  index.section_.bytes = loaded_at(index.section_.address);
  index.table_ = reader.take(read_number(reader, count_encoding) * 8);
  index.table_base_ = address;
  return index.table_.empty() ? std::nullopt : std::optional(std::move(index));
}

FdeIndex FdeIndex::from_scan(FrameSection section) {
  FdeIndex index;
  index.section_ = section;
  for (std::uint64_t offset = 0; offset < section.bytes.size();) {
    const auto record = read_record(section, offset);
    // An end mark may stand in the middle, where the linker joined two objects.
    if (!record && ByteReader(section.bytes, offset).read<std::uint32_t>() != 0) break;
    const auto fde = read_fde(section, offset);
    // Records of functions that the linker dropped start at zero.
    if (fde && fde->start != 0 && fde->end > fde->start) index.scanned_.push_back({fde->start, offset});
    offset += record ? record->whole.size() : sizeof(std::uint32_t);
  }
  sort_by_start(index.scanned_);
  return index;
}

FdeIndex::Entry FdeIndex::entry(std::size_t index) const {
  if (table_.empty()) return scanned_[index];
  ByteReader reader(table_, index * 8);
  const std::uint64_t start = table_base_ + reader.extended<std::int32_t>();
  return {start, table_base_ + reader.extended<std::int32_t>() - section_.address};
}

std::size_t FdeIndex::count_up_to(std::uint64_t address) const {
  return count_while(size(), [&](std::uint64_t index) { return entry(index).start <= address; });
}

std::optional<Fde> FdeIndex::find(std::uint64_t address) const {
  const std::size_t count = count_up_to(address);
  const auto fde = count > 0 ? read_fde(section_, entry(count - 1).offset) : std::nullopt;
  return fde && fde->contains(address) ? fde : std::nullopt;
}

AddressRange FdeIndex::gap_around(std::uint64_t address) const {
  const std::size_t count = count_up_to(address);
  const auto below = count > 0 ? read_fde(section_, entry(count - 1).offset) : std::nullopt;
  return {below ? below->end : 0, count < size() ? entry(count).start : UINT64_MAX};
}

}  // namespace sampler::symbols
