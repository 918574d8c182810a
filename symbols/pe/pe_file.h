#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "attach/target/memory_map.h"
#include "symbols/byte_reader.h"
#include "symbols/module.h"

namespace sampler::symbols {

// A bounds-checked view of a PE file. Addresses are relative to the image's base. Whatever is damaged reads as
// absent.
class PeFile {
 public:
  enum class Directory : std::uint8_t { exports, exceptions = 3, debug = 6, clr = 14 };
  enum class DebugKind : std::uint8_t { code_view = 2, embedded_pdb = 17 };

  struct Section : Segment {
    std::string_view name;
  };

  static constexpr std::uint64_t coff_symbol_size = 18;

  // Null if it is not such a file.
  static std::shared_ptr<const PeFile> open(attach::FileBytes file);

  const attach::FileBytes& source() const { return file_; }
  const std::vector<Section>& sections() const { return sections_; }
  const std::vector<Segment>& code_segments() const { return code_; }

  std::uint64_t linked_base() const;
  std::uint32_t loaded_size() const { return ByteReader(optional_header_, 56).read<std::uint32_t>(); }
  // Whether this is the very file that Windows loaded there.
  bool is_loaded_in(const attach::Region& region) const;
  bool is_ready_to_run() const;
  bool has_dwarf() const { return std::ranges::count(sections_, ".debug_info", &Section::name) > 0; }

  // Both are empty unless the linker made a PDB, or was asked for a build id.
  std::string build_id() const;
  std::string_view pdb_path() const { return text_at(debug_record(DebugKind::code_view), 24); }

  Bytes coff_symbols() const { return coff_symbols_; }
  std::string_view coff_text(std::uint64_t offset) const { return text_at(coff_texts_, offset); }

  // From `address` to the end of its section.
  Bytes loaded_at(std::uint64_t address) const;
  // What the address and size that come next in `reader` stand for.
  Bytes take_part(ByteReader& reader) const;

  Bytes directory(Directory which) const;
  Bytes debug_record(DebugKind kind) const;

 private:
  attach::FileBytes file_;
  Bytes optional_header_;
  Bytes directories_;
  Bytes coff_symbols_;
  Bytes coff_texts_;
  std::uint32_t time_stamp_ = 0;
  std::vector<Section> sections_;
  std::vector<Segment> code_;
};

// A name in a field of fixed size.
inline std::string_view padded_text(Bytes field) {
  const std::string_view all(reinterpret_cast<const char*>(field.data()), field.size());
  return all.substr(0, all.find('\0'));
}

}  // namespace sampler::symbols
