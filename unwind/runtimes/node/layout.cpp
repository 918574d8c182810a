#include "unwind/runtimes/node/layout.h"

namespace sampler::unwind::node {

std::optional<Layout> make_layout(int major, int minor, const Constants& constants) {
  // Those of Node 20, 22 and 24.
  const int version = 100 * major + minor;
  bool is_known = version == 1103 || version == 1204 || version == 1306;
  // The name of a field ends with its type, which changes more often than the field does.
  const auto find = [&](std::string_view start, std::string_view other = {}) -> std::uint64_t {
    for (const std::string_view each : {start, other}) {
      const auto found = constants.lower_bound(each);
      if (!each.empty() && found != constants.end() && found->first.starts_with(each) && found->second >= 0 &&
          found->second < 4096)
        return static_cast<std::uint64_t>(found->second);
    }
    is_known = false;
    return 0;
  };
  Layout layout = {
      {find("type_SharedFunctionInfo__"), find("type_Script__"), find("type_ScopeInfo__"), find("type_Code__"),
       find("type_InstructionStream__"), find("type_BytecodeArray__"), find("FirstNonstringType")},
      find("class_Map__instance_type__"),
      find("class_JSFunction__shared__"),
      {find("class_SharedFunctionInfo__name_or_scope_info__"), find("class_SharedFunctionInfo__script"),
       find("class_SharedFunctionInfo__flags__") + 4},
      {find("class_Script__source__"), find("class_Script__name__"), find("class_Script__name__") + 8,
       find("class_Script__line_ends__") + 8},
      {find("scopeinfo_idx_ncontextlocals"), find("scopeinfo_idx_first_vars"), version >= 1208}};
  if (version == 1103) {
    const std::uint64_t positions = find("class_Code__source_position_table__");
    layout.code = {find("class_Code__deoptimization_data__"), positions, positions + 16, positions + 24,
                   positions + 32};
    layout.bytecodes.positions = 32;
  } else {
    const std::uint64_t start = find("class_Code__instruction_start__");
    layout.code = {start - 32, start - 24, start, find("class_Code__flags__"),
                   find("class_Code__instruction_size__")};
    layout.bytecodes.positions = find("class_BytecodeArray__wrapper__") + 8;
  }
  layout.code.baseline_kind = find("CodeKindBaseline");
  layout.deopt = {find("DeoptimizationDataLiteralArrayIndex"),
                  find("DeoptimizationDataSharedFunctionInfo", "DeoptimizationDataWrappedSharedFunctionInfoIndex"),
                  find("DeoptimizationDataInliningPositionsIndex"), find("DeoptimizationDataOptimizationIdIndex")};
  layout.bytecodes.first = find("class_BytecodeArray__data__");
  layout.wasm = {version >= 1306 ? 32U : 24U, version >= 1306 ? 56U : 44U};
  layout.regexp_frame = find("frametype_IrregexpFrame");
  layout.first_wasm_frame = find("frametype_WasmFrame");
  layout.last_wasm_frame = find("frametype_WasmLiftoffSetupFrame");
  const bool has_wide_pointers = find("SmiShiftSize") == 31 && find("class_FixedArray__data__") == 16;
  return is_known && has_wide_pointers && layout.shared.number <= 60 && layout.shared.script <= 56 &&
                 layout.shared.name_or_scope <= 56
             ? std::optional(layout)
             : std::nullopt;
}

}  // namespace sampler::unwind::node
