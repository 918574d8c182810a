#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "symbols/byte_reader.h"

namespace sampler::symbols {

// The tables and heaps of an assembly or a portable PDB (ECMA-335, partition II, chapters 22 to 24). Rows count
// from 1. Whatever is absent or damaged reads as zero or empty.
class Metadata {
 public:
  enum Table : std::uint8_t {
    module = 0x00,
    type_ref = 0x01,
    type_def = 0x02,
    method_def = 0x06,
    member_ref = 0x0a,
    assembly = 0x20,
    nested_class = 0x29,
    document = 0x30,
    method_debug_information = 0x31,
    table_count,
  };

  explicit Metadata(Bytes bytes);

  std::uint32_t row_count(Table table) const { return rows_[table]; }
  std::uint32_t cell(Table table, std::uint32_t row, std::size_t column) const;
  std::string_view text(Table table, std::uint32_t row, std::size_t column) const;
  Bytes blob(std::uint32_t offset) const;

  // Differs from build to build.
  Bytes module_id() const { return slice(guids_, 16 * (std::uint64_t{cell(module, 1, 2)} - 1), 16); }
  // Empty unless this is a PDB.
  Bytes pdb_id() const { return slice(pdb_, 0, 16); }

 private:
  struct Layout {
    Bytes rows;
    std::array<std::uint8_t, 10> column_starts{};  // and the row's size after the last
    std::size_t column_count = 0;
  };

  void lay_out(Bytes tables);
  std::uint8_t width_of(char column, std::uint8_t wide_heaps) const;

  Bytes strings_;
  Bytes blobs_;
  Bytes guids_;
  Bytes pdb_;
  std::array<std::uint32_t, 64> rows_{};
  std::array<Layout, table_count> layouts_;
};

// The numbers of signatures and blobs.
std::uint32_t read_compressed(ByteReader& reader);
std::int32_t read_compressed_signed(ByteReader& reader);

}  // namespace sampler::symbols
