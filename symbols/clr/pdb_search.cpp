#include "symbols/clr/pdb_search.h"

#include <fmt/core.h>

#include "symbols/clr/mono_symbols.h"
#include "symbols/clr/portable_pdb.h"
#include "symbols/inflate.h"

namespace sampler::symbols {
namespace {

attach::FileBytes embedded_pdb(const PeFile& assembly) {
  const Bytes record = assembly.debug_record(PeFile::DebugKind::embedded_pdb);
  const auto size = ByteReader(record, 4).read<std::uint32_t>();
  std::vector<std::uint8_t> plain(may_unpack(record.size(), size) ? size : 0);
  return !plain.empty() && inflate(Wrapper::none, slice(record, 8), plain)
             ? attach::FileBytes::from_copy(std::move(plain))
             : attach::FileBytes();
}

template <typename Reader>
LineFinder lines_in(attach::FileBytes file, Bytes id) {
  const auto reader = std::make_shared<const Reader>(std::move(file));
  if (id.empty() || !std::ranges::equal(reader->id(), id)) return {};
  return [reader](std::uint32_t row, std::optional<std::uint32_t> il_offset, SourceFrame& source) {
    reader->locate(row, il_offset, source);
  };
}

template <typename Reader>
LineFinder search_files(const PdbSearch& search, const std::string& beside, Bytes id) {
  LineFinder found = search.open_own_file ? lines_in<Reader>(search.open_own_file(beside), id) : nullptr;
  for (const std::string& folder : search.folders) {
    if (!found)
      found = lines_in<Reader>(attach::open_file(fmt::format("{}/{}", folder, attach::file_name_of(beside))), id);
  }
  return found;
}

}  // namespace

LineFinder PdbSearch::find(const PeFile* assembly, Bytes id) const {
  if (id.empty()) return {};
  const LineFinder inside = assembly != nullptr ? lines_in<PortablePdb>(embedded_pdb(*assembly), id) : nullptr;
  return inside ? inside : search_files<PortablePdb>(*this, path.substr(0, path.rfind('.')) + ".pdb", id);
}

LineFinder PdbSearch::find(const Assembly& assembly) const {
  const Bytes id = slice(assembly.file().debug_record(PeFile::DebugKind::code_view), 4, 16);
  return !id.empty() ? find(&assembly.file(), id)
                     : search_files<MonoSymbols>(*this, path + ".mdb", assembly.metadata().module_id());
}

}  // namespace sampler::symbols
