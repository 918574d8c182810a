#include "unwind/x86_64/frame_shape.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <span>

#include "attach/registers.h"

namespace sampler::unwind {
namespace {

using symbols::ValueRule;
using Flow = Effect::Flow;
using Aliases = std::array<unsigned, 5>;
namespace reg = attach::reg;

constexpr std::size_t rbp_index = 0;
constexpr std::array<std::uint8_t, 6> saved_numbers = {reg::rbp, reg::rbx, reg::r12, reg::r13, reg::r14, reg::r15};
constexpr std::array<Aliases, 6> saved_aliases = {
    {{X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL, X86_REG_BPL},
     {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
     {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B, X86_REG_R12B},
     {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B, X86_REG_R13B},
     {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B, X86_REG_R14B},
     {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B, X86_REG_R15B}}};

std::optional<std::size_t> saved_index(unsigned name) {
  for (std::size_t index = 0; index < saved_aliases.size(); ++index) {
    if (std::ranges::find(saved_aliases[index], name) != saved_aliases[index].end()) return index;
  }
  return std::nullopt;
}

unsigned register_of(const cs_x86_op& operand) {
  return operand.type == X86_OP_REG ? operand.reg : X86_REG_INVALID;
}

// A place above the return address is not the function's own, so nothing can be said of it.
std::optional<std::int32_t> lowered(std::optional<std::int32_t> distance, std::int64_t by) {
  const std::int64_t result = distance.value_or(0) + by;
  if (!distance || result < FrameShape::at_entry || result > INT32_MAX) return std::nullopt;
  return static_cast<std::int32_t>(result);
}

std::optional<std::int32_t> distance_in(const FrameShape& shape, unsigned name) {
  return name == X86_REG_RSP ? shape.sp : name == X86_REG_RBP ? shape.fp : std::nullopt;
}

std::optional<std::int32_t> distance_of(const FrameShape& shape, const cs_x86_op& operand) {
  if (operand.type != X86_OP_MEM || operand.mem.index != X86_REG_INVALID) return std::nullopt;
  return lowered(distance_in(shape, operand.mem.base), -operand.mem.disp);
}

// `distance` is where the register now points, if into the frame.
void overwrite(FrameShape& shape, unsigned name, std::optional<std::int32_t> distance = std::nullopt) {
  if (name == X86_REG_RSP || name == X86_REG_ESP) shape.sp = name == X86_REG_RSP ? distance : std::nullopt;
  const auto index = saved_index(name);
  if (!index) return;
  if (*index == rbp_index) shape.fp = name == X86_REG_RBP ? distance : std::nullopt;
  if (shape.callee_saved[*index] == FrameShape::in_register) shape.callee_saved[*index] = FrameShape::lost;
}

void store(FrameShape& shape, unsigned name, std::optional<std::int32_t> slot) {
  const auto index = saved_index(name);
  if (!index || !slot || name != saved_aliases[*index][0]) return;
  if (shape.callee_saved[*index] == FrameShape::in_register) shape.callee_saved[*index] = *slot;
}

void load(FrameShape& shape, unsigned name, std::optional<std::int32_t> slot) {
  overwrite(shape, name);
  const auto index = saved_index(name);
  if (index && shape.callee_saved[*index] == slot) shape.callee_saved[*index] = FrameShape::in_register;
}

void pop(FrameShape& shape, unsigned name) {
  const auto slot = std::exchange(shape.sp, lowered(shape.sp, -8));
  load(shape, name, slot);
}

// False if the instruction is not one of those by which frames are built and taken down.
bool apply_frame_instruction(const cs_insn& instruction, FrameShape& shape) {
  const cs_x86_op& first = instruction.detail->x86.operands[0];
  const cs_x86_op& second = instruction.detail->x86.operands[1];
  switch (instruction.id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
      shape.sp = lowered(shape.sp, 8);
      store(shape, register_of(first), shape.sp);
      return true;
    case X86_INS_POP:
    case X86_INS_POPFQ: pop(shape, register_of(first)); return true;
    case X86_INS_LEAVE:
      shape.sp = shape.fp;
      pop(shape, X86_REG_RBP);
      return true;
    case X86_INS_ADD:
    case X86_INS_SUB:
      if (register_of(first) != X86_REG_RSP || second.type != X86_OP_IMM) return false;
      shape.sp = lowered(shape.sp, instruction.id == X86_INS_SUB ? second.imm : -second.imm);
      return true;
    case X86_INS_LEA: overwrite(shape, register_of(first), distance_of(shape, second)); return true;
    case X86_INS_MOV:
      if (first.type == X86_OP_MEM) {
        store(shape, register_of(second), distance_of(shape, first));
      } else if (second.type == X86_OP_MEM) {
        load(shape, register_of(first), distance_of(shape, second));
      } else {
        overwrite(shape, register_of(first), distance_in(shape, register_of(second)));
      }
      return true;
    case X86_INS_XOR:
      shape.is_outermost |=
          register_of(first) == register_of(second) && saved_index(register_of(first)) == rbp_index &&
          shape.callee_saved[rbp_index] == FrameShape::in_register && shape.sp == FrameShape::at_entry;
      return false;
    default: return false;
  }
}

Flow flow_of(csh handle, const cs_insn& instruction) {
  const cs_x86_op& operand = instruction.detail->x86.operands[0];
  switch (instruction.id) {
    case X86_INS_NOP:
    case X86_INS_INT3: return Flow::padding;
    case X86_INS_CALL: return Flow::call;
    case X86_INS_RET: return Flow::returns;
    case X86_INS_HLT:
    case X86_INS_UD2: return Flow::ends;
    case X86_INS_JMP:
      if (operand.type == X86_OP_IMM) return Flow::jump;
      return operand.type == X86_OP_REG || operand.mem.index != X86_REG_INVALID ? Flow::computed_jump : Flow::ends;
    default: break;
  }
  const bool branches = cs_insn_group(handle, &instruction, CS_GRP_JUMP) ||
                        cs_insn_group(handle, &instruction, CS_GRP_BRANCH_RELATIVE);
  return branches ? Flow::branch : Flow::next;
}

}  // namespace

FrameShape FrameShape::common_with(const FrameShape& other) const {
  FrameShape common = {sp == other.sp ? sp : std::nullopt,
                       fp == other.fp ? fp : std::nullopt,
                       {},
                       is_outermost && other.is_outermost};
  for (std::size_t index = 0; index < callee_saved.size(); ++index) {
    common.callee_saved[index] = callee_saved[index] == other.callee_saved[index] ? callee_saved[index] : lost;
  }
  return common;
}

std::optional<symbols::FrameRule> FrameShape::rule() const {
  if (is_outermost) return symbols::FrameRule();
  if (!sp && !fp) return std::nullopt;
  symbols::FrameRule made = {{ValueRule::Kind::is_register, sp ? reg::sp : reg::fp, sp.value_or(fp.value_or(0))},
                             {ValueRule::Kind::at_cfa, 0, -at_entry}};
  for (std::size_t index = 0; index < callee_saved.size(); ++index) {
    const std::int32_t place = callee_saved[index];
    if (place == in_register) continue;
    made.saved.push_back(
        {saved_numbers[index], place == lost ? ValueRule() : ValueRule{ValueRule::Kind::at_cfa, 0, -place}});
  }
  return made;
}

struct InstructionDecoder::Capstone {
  csh handle = 0;
  cs_insn* instruction = nullptr;
};

InstructionDecoder::InstructionDecoder() : capstone_(std::make_unique<Capstone>()) {
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone_->handle) != CS_ERR_OK) return;
  cs_option(capstone_->handle, CS_OPT_DETAIL, CS_OPT_ON);
  capstone_->instruction = cs_malloc(capstone_->handle);
}

InstructionDecoder::~InstructionDecoder() {
  if (capstone_->instruction != nullptr) cs_free(capstone_->instruction, 1);
  cs_close(&capstone_->handle);
}

std::optional<Effect> InstructionDecoder::decode(attach::Bytes code, std::uint64_t address,
                                                 const FrameShape& before) {
  const std::uint8_t* next = code.data();
  std::size_t size = code.size();
  cs_insn* instruction = capstone_->instruction;
  if (instruction == nullptr || code.empty() ||
      !cs_disasm_iter(capstone_->handle, &next, &size, &address, instruction)) {
    return std::nullopt;
  }
  Effect effect = {address, flow_of(capstone_->handle, *instruction), std::nullopt, before};
  if (effect.flow != Flow::next) {
    const cs_x86_op& operand = instruction->detail->x86.operands[0];
    if (operand.type == X86_OP_IMM) effect.target = static_cast<std::uint64_t>(operand.imm);
  } else if (!apply_frame_instruction(*instruction, effect.after)) {
    std::array<std::uint16_t, sizeof(cs_regs) / sizeof(std::uint16_t)> read{};
    auto written = read;
    std::uint8_t read_count = 0;
    std::uint8_t written_count = 0;
    cs_regs_access(capstone_->handle, instruction, read.data(), &read_count, written.data(), &written_count);
    for (const unsigned name : std::span(written).first(written_count)) overwrite(effect.after, name);
  }
  return effect;
}

}  // namespace sampler::unwind
