#include "symbols/dwarf/frame_rules.h"

#include <array>

#include "attach/target/registers.h"
#include "symbols/dwarf/session.h"

namespace sampler::symbols {
namespace {

namespace reg = attach::reg;

// Rules may name the vector registers, which libdwarf refuses unless its table has room for them.
constexpr Dwarf_Half table_size = 128;
constexpr Dwarf_Half undefined_mark = 2000;
constexpr Dwarf_Half same_mark = 2001;
constexpr Dwarf_Half cfa_mark = 2002;

// A section that holds only one FDE and its CIE. Given the real one, libdwarf would read and keep all its records.
class LoneRecord {
 public:
  explicit LoneRecord(const Fde& fde) : fde_(fde), bytes_(fde.cie.begin(), fde.cie.end()) {
    bytes_.insert(bytes_.end(), fde.record.begin(), fde.record.end());
    const bool is_wide = ByteReader(fde.record).read<std::uint32_t>() == UINT32_MAX;
    const std::uint64_t link_offset = fde.cie.size() + (is_wide ? 12 : 4);
    const std::uint64_t link = fde.is_eh_frame ? link_offset : 0;
    std::memcpy(bytes_.data() + link_offset, &link, is_wide ? 8 : 4);
  }

  // Placed so that the FDE keeps its address, on which its relative pointers depend.
  DwarfSection section() const {
    return {fde_.is_eh_frame ? ".eh_frame" : ".debug_frame",
            fde_.is_eh_frame ? fde_.record_address - fde_.cie.size() : 0, bytes_.size(),
            [this] { return Bytes(bytes_); }};
  }

  // The same bytes in the module, which outlive this copy.
  Bytes original(Bytes copied) const {
    const auto offset = static_cast<std::uint64_t>(copied.data() - bytes_.data());
    return offset < fde_.cie.size() ? slice(fde_.cie, offset, copied.size())
                                    : slice(fde_.record, offset - fde_.cie.size(), copied.size());
  }

 private:
  const Fde& fde_;
  std::vector<std::uint8_t> bytes_;
};

// None for a register that keeps its value.
std::optional<ValueRule> convert(const Dwarf_Regtable_Entry3& entry, const LoneRecord& record) {
  using Kind = ValueRule::Kind;
  // An expression leaves a stale register number behind, so the type comes first.
  switch (entry.dw_value_type) {
    case DW_EXPR_EXPRESSION: return ValueRule{Kind::at_expression, 0, 0, record.original(expression_of(entry))};
    case DW_EXPR_VAL_EXPRESSION: return ValueRule{Kind::is_expression, 0, 0, record.original(expression_of(entry))};
    case DW_EXPR_VAL_OFFSET: return ValueRule{Kind::is_cfa, 0, offset_of(entry)};
    default: break;
  }
  switch (entry.dw_regnum) {
    case same_mark: return std::nullopt;
    case undefined_mark: return ValueRule{};
    case cfa_mark: return ValueRule{Kind::at_cfa, 0, offset_of(entry)};
    default:
      return ValueRule{Kind::is_register, entry.dw_regnum, entry.dw_offset_relevant != 0 ? offset_of(entry) : 0};
  }
}

bool read_row(const DwarfSession& session, bool is_eh_frame, std::uint64_t address, Dwarf_Regtable3& row,
              Dwarf_Addr& row_start) {
  Dwarf_Debug handle = session.handle();
  if (handle == nullptr) return false;
  dwarf_set_frame_rule_table_size(handle, table_size);
  dwarf_set_frame_undefined_value(handle, undefined_mark);
  dwarf_set_frame_same_value(handle, same_mark);
  dwarf_set_frame_cfa_value(handle, cfa_mark);
  dwarf_set_frame_rule_initial_value(handle, same_mark);

  Dwarf_Cie* cies = nullptr;
  Dwarf_Fde* fdes = nullptr;
  Dwarf_Signed cie_count = 0;
  Dwarf_Signed fde_count = 0;
  if (!session.call(is_eh_frame ? dwarf_get_fde_list_eh : dwarf_get_fde_list, handle, &cies, &cie_count, &fdes,
                    &fde_count)) {
    return false;
  }
  const bool found =
      fde_count == 1 && session.call(dwarf_get_fde_info_for_all_regs3, *fdes, address, &row, &row_start);
  session.free_frame_lists(cies, cie_count, fdes, fde_count);
  return found;
}

std::optional<FrameRule> read_rule(const Fde& fde, std::uint64_t address, Dwarf_Addr& row_start) {
  const LoneRecord record(fde);
  std::array<Dwarf_Regtable_Entry3, table_size> columns{};
  Dwarf_Regtable3 row = {{}, table_size, columns.data()};
  // Without its own book-keeping, libdwarf leaks on a damaged record.
  const int tracked_before = dwarf_set_de_alloc_flag(1);
  const bool found = read_row(DwarfSession({record.section()}), fde.is_eh_frame, address, row, row_start);
  dwarf_set_de_alloc_flag(tracked_before);
  if (!found) return std::nullopt;

  const auto cfa = convert(row.rt3_cfa_rule, record);
  auto return_address = convert(columns[reg::return_address], record);
  // Where a call leaves it in a register, a leaf says nothing of it.
  if (!return_address && reg::return_address != reg::pc)
    return_address = ValueRule{ValueRule::Kind::is_register, reg::return_address};
  if (!cfa || !return_address) return std::nullopt;
  FrameRule rule = {*cfa, *return_address, {}, fde.is_signal_frame};
  if (rule.cfa.kind == ValueRule::Kind::at_expression) rule.cfa.kind = ValueRule::Kind::is_expression;
  for (std::uint8_t number = 0; number < reg::pc; ++number) {
    const auto saved = number != reg::return_address ? convert(columns[number], record) : std::nullopt;
    if (saved) rule.saved.push_back({number, *saved});
  }
  return rule;
}

}  // namespace

std::optional<FrameRule> frame_rule_at(const Fde& fde, std::uint64_t address) {
  Dwarf_Addr row_start = 0;
  return read_rule(fde, address, row_start);
}

std::optional<FrameRule> FrameRows::at(const Fde& fde, std::uint64_t address) {
  constexpr std::size_t most_rows = 20'000;
  if (const auto above = rows_.upper_bound({fde.record.data(), address}); above != rows_.begin()) {
    const auto& [key, row] = *std::prev(above);
    if (key.first == fde.record.data() && address <= row.last) return row.rule;
  }
  if (rows_.size() >= most_rows) rows_.clear();
  Dwarf_Addr row_start = 0;
  auto rule = read_rule(fde, address, row_start);
  if (rule && fde.contains(row_start)) rows_[{fde.record.data(), row_start}] = {address, *rule};
  return rule;
}

}  // namespace sampler::symbols
