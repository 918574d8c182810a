#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "symbols/module.h"

namespace sampler::symbols {

// The table by which Go's runtime walks and names its own stacks, and which no stripping removes. Go 1.18 and
// later.
class GoTable {
 public:
  // `file` must outlive the table.
  static std::optional<GoTable> open(const ElfFile& file);

  std::optional<Symbol> symbol(std::uint64_t address) const;
  std::optional<FrameRule> frame_rule(std::uint64_t address) const;
  std::vector<SourceFrame> source_frames(std::uint64_t address) const;

 private:
  struct Function : AddressRange {
    Bytes record;

    std::uint32_t field(std::uint64_t index) const { return ByteReader(record, index * 4).read<std::uint32_t>(); }
  };

  std::optional<Function> find(std::uint64_t address) const;
  // What one of a function's tables holds for `address`; -1 if nothing.
  std::int32_t value_at(const Function& function, std::uint32_t table, std::uint64_t address) const;
  SourceFrame frame_at(const Function& function, std::uint32_t name, std::uint32_t start_line,
                       std::uint64_t address) const;

  std::uint64_t instruction_size_ = 1;
  bool has_start_lines_ = false;  // since Go 1.20
  std::uint64_t function_count_ = 0;
  std::uint64_t text_ = 0;
  Bytes names_;
  Bytes files_of_units_;
  Bytes file_names_;
  Bytes values_;
  Bytes functions_;
  Bytes function_data_;
};

}  // namespace sampler::symbols
