#include "symbols/clr/portable_pdb.h"

#include <fmt/core.h>

#include "symbols/inflate.h"

namespace sampler::symbols {
namespace {

struct SequencePoint {
  std::uint32_t il_offset = 0;
  std::uint32_t document = 0;
  std::uint32_t line = 0;
};

// Calls `visit` for each that is not hidden, in the order of their offsets.
template <typename Visit>
void for_each_point(const Metadata& metadata, std::uint32_t method, const Visit& visit) {
  ByteReader reader(metadata.blob(metadata.cell(Metadata::method_debug_information, method, 1)));
  read_compressed(reader);
  SequencePoint point = {0, metadata.cell(Metadata::method_debug_information, method, 0)};
  if (point.document == 0) point.document = read_compressed(reader);
  for (bool is_first = true; !reader.at_end(); is_first = false) {
    const std::uint32_t step = read_compressed(reader);
    if (step == 0 && !is_first) {
      point.document = read_compressed(reader);
      continue;
    }
    point.il_offset += step;
    const std::uint32_t lines = read_compressed(reader);
    const std::uint32_t columns = read_compressed(reader);
    if (lines == 0 && columns == 0) continue;
    point.line +=
        point.line == 0 ? read_compressed(reader) : static_cast<std::uint32_t>(read_compressed_signed(reader));
    read_compressed(reader);
    if (reader.ok()) visit(point);
  }
}

attach::FileBytes embedded_pdb(const PeFile& assembly) {
  const Bytes record = assembly.debug_record(PeFile::DebugKind::embedded_pdb);
  const auto size = ByteReader(record, 4).read<std::uint32_t>();
  std::vector<std::uint8_t> plain(may_unpack(record.size(), size) ? size : 0);
  return !plain.empty() && inflate(Wrapper::none, slice(record, 8), plain)
             ? attach::FileBytes::from_copy(std::move(plain))
             : attach::FileBytes();
}

}  // namespace

std::string PortablePdb::document_name(std::uint32_t row) const {
  constexpr std::size_t longest = 4096;
  ByteReader reader(metadata_.blob(metadata_.cell(Metadata::document, row, 0)));
  const char separator = static_cast<char>(reader.byte());
  std::string name;
  for (bool is_first = true; !reader.at_end() && name.size() < longest; is_first = false) {
    if (!is_first && separator != '\0') name += separator;
    const Bytes part = metadata_.blob(read_compressed(reader));
    name.append(reinterpret_cast<const char*>(part.data()), std::min(part.size(), longest));
  }
  return name;
}

void PortablePdb::locate(std::uint32_t method, std::optional<std::uint32_t> il_offset, SourceFrame& source) const {
  std::optional<SequencePoint> first;
  std::optional<SequencePoint> found;
  for_each_point(metadata_, method, [&](const SequencePoint& point) {
    if (!first) first = found = point;
    if (il_offset && point.il_offset <= *il_offset) found = point;
  });
  if (!first) return;
  source.file = document_name(found->document);
  source.start_line = found->document == first->document ? first->line : 0;
  source.line = il_offset ? found->line : 0;
}

Bytes pdb_id_of(const PeFile& assembly) {
  return slice(assembly.debug_record(PeFile::DebugKind::code_view), 4, 16);
}

std::optional<PortablePdb> PdbSearch::find(const PeFile* assembly, Bytes id) const {
  if (id.empty()) return std::nullopt;
  std::optional<PortablePdb> found;
  const auto consider = [&](attach::FileBytes file) {
    if (PortablePdb pdb(std::move(file)); std::ranges::equal(pdb.id(), id)) found = std::move(pdb);
  };
  const std::string beside = path.substr(0, path.rfind('.')) + ".pdb";
  if (assembly != nullptr) consider(embedded_pdb(*assembly));
  if (!found && open_own_file) consider(open_own_file(beside));
  for (const std::string& folder : folders) {
    if (!found) consider(attach::open_file(fmt::format("{}/{}", folder, attach::file_name_of(beside))));
  }
  return found;
}

}  // namespace sampler::symbols
