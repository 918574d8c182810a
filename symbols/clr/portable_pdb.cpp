#include "symbols/clr/portable_pdb.h"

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

}  // namespace sampler::symbols
