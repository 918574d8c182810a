#include "symbols/clr/assembly.h"

#include <fmt/core.h>

namespace sampler::symbols {
namespace {

Bytes metadata_of(const PeFile& file) {
  ByteReader header(file.directory(PeFile::Directory::clr), 8);
  return file.take_part(header);
}

// Of a table that is sorted by `column`, the last row in which that is at most `value`.
std::uint32_t last_up_to(const Metadata& metadata, Metadata::Table table, std::size_t column, std::uint32_t value) {
  return static_cast<std::uint32_t>(count_while(metadata.row_count(table), [&](std::uint64_t index) {
    return metadata.cell(table, static_cast<std::uint32_t>(index + 1), column) <= value;
  }));
}

}  // namespace

Assembly::Assembly(std::shared_ptr<const PeFile> file) : file_(std::move(file)), metadata_(metadata_of(*file_)) {}

std::uint32_t Assembly::owner_of(std::uint32_t method) const {
  constexpr std::size_t first_method = 5;
  if (method - 1 >= metadata_.row_count(Metadata::method_def)) return 0;
  return last_up_to(metadata_, Metadata::type_def, first_method, method);
}

std::uint32_t Assembly::outer_type(Metadata::Table table, std::uint32_t row) const {
  if (table == Metadata::type_ref) {
    const std::uint32_t scope = metadata_.cell(table, row, 0);
    return (scope & 3) == 3 ? scope >> 2 : 0;
  }
  const std::uint32_t nesting = last_up_to(metadata_, Metadata::nested_class, 0, row);
  return metadata_.cell(Metadata::nested_class, nesting, 0) == row
             ? metadata_.cell(Metadata::nested_class, nesting, 1)
             : 0;
}

std::string Assembly::type_name(Metadata::Table table, std::uint32_t row) const {
  constexpr int deepest = 16;
  std::string name;
  for (int depth = 0; row != 0 && depth < deepest; ++depth, row = outer_type(table, row)) {
    const std::string_view space = metadata_.text(table, row, 2);
    name = fmt::format("{}{}{}{}{}", space, space.empty() ? "" : ".", metadata_.text(table, row, 1),
                       name.empty() ? "" : "+", name);
  }
  return name;
}

}  // namespace sampler::symbols
