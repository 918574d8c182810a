#include "symbols/dwarf/line_table.h"

#include <dwarf.h>

#include <utility>

namespace sampler::symbols {

class LineTable::Machine {
 public:
  Machine(LineTable& table, Bytes unit, bool is_wide) : table_(table), reader_(unit) {
    table.version_ = reader_.read<std::uint16_t>();
    if (table.version_ >= 5) reader_.take(2);  // sizes of an address and a segment
    const std::uint64_t header_size = is_wide ? reader_.read<std::uint64_t>() : reader_.read<std::uint32_t>();
    const std::uint64_t program = reader_.offset() + header_size;
    instruction_size_ = reader_.byte();
    reader_.take(table.version_ >= 4 ? 2 : 1);  // operations in an instruction; whether rows are statements
    line_base_ = static_cast<std::uint32_t>(reader_.extended<std::int8_t>());
    const unsigned line_range = reader_.byte();
    line_range_ = std::max(line_range, 1U);
    first_special_ = reader_.byte();
    operand_counts_ = reader_.take(first_special_ - 1);
    reader_.seek(program);
    if (table.version_ < 2 || table.version_ > 5 || line_range == 0) reader_.fail();
  }

  void run() {
    while (!reader_.at_end()) {
      const unsigned opcode = reader_.byte();
      if (opcode >= first_special_) {
        row_.start += std::uint64_t{(opcode - first_special_) / line_range_} * instruction_size_;
        row_.line += line_base_ + (opcode - first_special_) % line_range_;
        add_row();
      } else if (opcode == 0) {
        run_extended(ByteReader(reader_.take(reader_.uleb())));
      } else {
        run_standard(opcode);
      }
    }
  }

 private:
  void run_standard(unsigned opcode) {
    switch (opcode) {
      case DW_LNS_copy: add_row(); break;
      case DW_LNS_advance_pc: row_.start += reader_.uleb() * instruction_size_; break;
      case DW_LNS_advance_line: row_.line += static_cast<std::uint32_t>(reader_.sleb()); break;
      case DW_LNS_set_file: row_.file = static_cast<std::uint32_t>(reader_.uleb()); break;
      case DW_LNS_const_add_pc:
        row_.start += std::uint64_t{(255 - first_special_) / line_range_} * instruction_size_;
        break;
      case DW_LNS_fixed_advance_pc: row_.start += reader_.read<std::uint16_t>(); break;
      default:
        for (unsigned left = operand_counts_[opcode - 1]; left > 0; --left) reader_.uleb();
    }
  }

  void run_extended(ByteReader operation) {
    switch (operation.byte()) {
      case DW_LNE_end_sequence: end_sequence(); break;
      case DW_LNE_set_address: row_.start = operation.read<std::uint64_t>(); break;
      case DW_LNE_set_discriminator: row_.discriminator = static_cast<std::uint32_t>(operation.uleb()); break;
      default: break;
    }
  }

  void add_row() {
    // Of several rows for one address, only the last covers any code.
    if (!rows_.empty() && rows_.back().start == row_.start) rows_.pop_back();
    if (rows_.empty() || rows_.back().start < row_.start) rows_.push_back(row_);
    row_.discriminator = 0;
  }

  void end_sequence() {
    // The code of a sequence that starts at zero was dropped by the linker.
    if (!rows_.empty() && rows_.front().start != 0 && rows_.front().start < row_.start) {
      table_.size_ += rows_.size();
      table_.sequences_.push_back({{rows_.front().start, row_.start}, rows_});
    }
    rows_.clear();
    row_ = {};
  }

  LineTable& table_;
  ByteReader reader_;
  unsigned instruction_size_ = 0;
  std::uint32_t line_base_ = 0;
  unsigned line_range_ = 0;
  unsigned first_special_ = 0;
  Bytes operand_counts_;
  Row row_;
  std::vector<Row> rows_;
};

LineTable::LineTable(Bytes section, std::uint64_t offset) {
  ByteReader reader(section, offset);
  std::uint64_t length = reader.read<std::uint32_t>();
  const bool is_wide = length == UINT32_MAX;
  if (is_wide) length = reader.read<std::uint64_t>();
  Machine(*this, reader.take(length), is_wide).run();
  sort_by_start(sequences_);
}

const LineTable::Row* LineTable::find(std::uint64_t address) const {
  const Sequence* sequence = find_holder(sequences_, address);
  return sequence != nullptr ? &*std::prev(first_above(sequence->rows, address)) : nullptr;
}

}  // namespace sampler::symbols
