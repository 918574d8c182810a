#include "unwind/x86_64/frame_shape.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <bitset>
#include <span>

#include "attach/target/registers.h"

namespace sampler::unwind {

struct DecodedInstruction {
  unsigned id = X86_INS_INVALID;
  Effect::Flow flow = Effect::Flow::next;
  std::uint64_t end = 0;
  cs_x86_op first{};
  cs_x86_op second{};
  std::bitset<attach::reg::rip> written;  // by DWARF number
};

namespace {

using symbols::ValueRule;
using Flow = Effect::Flow;
using Aliases = std::array<unsigned, 5>;
namespace reg = attach::reg;

constexpr std::size_t rbp_index = 0;
constexpr std::array<std::uint8_t, 6> saved_numbers = {reg::rbp, reg::rbx, reg::r12, reg::r13, reg::r14, reg::r15};
// By their DWARF numbers. The first of each is the whole register.
constexpr std::array<Aliases, 16> aliases = {
    {{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
     {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
     {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
     {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
     {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL, X86_REG_SIL},
     {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL, X86_REG_DIL},
     {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL, X86_REG_BPL},
     {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL, X86_REG_SPL},
     {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B, X86_REG_R8B},
     {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B, X86_REG_R9B},
     {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B, X86_REG_R10B},
     {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B, X86_REG_R11B},
     {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B, X86_REG_R12B},
     {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B, X86_REG_R13B},
     {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B, X86_REG_R14B},
     {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B, X86_REG_R15B}}};

std::optional<std::uint8_t> number_of(unsigned name) {
  static constexpr auto numbers = [] {
    std::array<std::optional<std::uint8_t>, X86_REG_ENDING> made;
    for (std::uint8_t number = 0; number < reg::rip; ++number) {
      for (const unsigned alias : aliases[number]) made[alias] = std::optional(number);
    }
    return made;
  }();
  return name < numbers.size() ? numbers[name] : std::nullopt;
}

bool is_whole(unsigned name) {
  const auto number = number_of(name);
  return number && aliases[*number][0] == name;
}

std::optional<std::size_t> saved_index(unsigned name) {
  const auto* found = std::ranges::find(saved_numbers, number_of(name).value_or(reg::count));
  return found != saved_numbers.end() ? std::optional(found - saved_numbers.begin()) : std::nullopt;
}

unsigned register_of(const cs_x86_op& operand) {
  return operand.type == X86_OP_REG ? operand.reg : X86_REG_INVALID;
}

// A place above the return address is not the function's own, so nothing can be said of it.
std::optional<std::int32_t> lowered(std::optional<std::int32_t> distance, std::int64_t by,
                                    std::int32_t least = FrameShape::at_entry) {
  if (!distance) return std::nullopt;
  const std::int64_t result = *distance + by;
  if (result < least || result > INT32_MAX) return std::nullopt;
  return static_cast<std::int32_t>(result);
}

std::optional<std::int32_t> distance_in(const FrameShape& shape, unsigned name) {
  if (name == X86_REG_RSP || name == X86_REG_RBP) return name == X86_REG_RSP ? shape.sp : shape.fp;
  return is_whole(name) ? shape.copies.in_register(number_of(name).value_or(0)) : std::nullopt;
}

std::optional<std::int32_t> distance_of(const FrameShape& shape, const cs_x86_op& operand,
                                        std::int32_t least = FrameShape::at_entry) {
  if (operand.type != X86_OP_MEM || operand.mem.index != X86_REG_INVALID) return std::nullopt;
  return lowered(distance_in(shape, operand.mem.base), -operand.mem.disp, least);
}

bool is_above_sp(const cs_x86_op& operand) {
  return operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RSP && operand.mem.index == X86_REG_INVALID;
}

// `distance` is where the register now points, if into the frame or at its end.
void overwrite(FrameShape& shape, unsigned name, std::optional<std::int32_t> distance = std::nullopt) {
  const auto number = number_of(name);
  if (!number) return;
  if (!is_whole(name)) distance.reset();
  if (number == reg::rsp) shape.copies.lower_sp(std::nullopt);
  if (number == reg::rsp || number == reg::rbp) {
    (number == reg::rsp ? shape.sp : shape.fp) = lowered(distance, 0);
  } else {
    shape.copies.set_register(*number, distance);
  }
  const auto index = saved_index(name);
  if (index && shape.callee_saved[*index] == FrameShape::in_register) shape.callee_saved[*index] = FrameShape::lost;
}

void lower_sp(FrameShape& shape, std::int64_t by) {
  shape.sp = lowered(shape.sp, by);
  shape.copies.lower_sp(by);
}

void store(FrameShape& shape, unsigned name, std::optional<std::int32_t> slot) {
  const auto index = saved_index(name);
  if (!index || !slot || !is_whole(name)) return;
  if (shape.callee_saved[*index] == FrameShape::in_register) shape.callee_saved[*index] = *slot;
}

// While sp is known there is no need to look any further.
void write_stack(FrameShape& shape, std::int64_t above_sp, std::int64_t size, unsigned name = X86_REG_INVALID) {
  if (!shape.sp) shape.copies.write_stack(above_sp, size, distance_in(shape, name));
}

void load(FrameShape& shape, unsigned name, std::optional<std::int32_t> slot, std::optional<std::int32_t> loaded) {
  overwrite(shape, name, loaded);
  const auto index = saved_index(name);
  if (index && shape.callee_saved[*index] == slot) shape.callee_saved[*index] = FrameShape::in_register;
}

void pop(FrameShape& shape, unsigned name) {
  const auto slot = shape.sp;
  const auto loaded = shape.copies.in_slot(0);
  lower_sp(shape, -8);
  load(shape, name, slot, loaded);
}

void move(FrameShape& shape, const cs_x86_op& to, const cs_x86_op& from) {
  if (to.type == X86_OP_MEM) {
    store(shape, register_of(from), distance_of(shape, to));
    if (is_above_sp(to)) write_stack(shape, to.mem.disp, to.size, register_of(from));
  } else if (from.type == X86_OP_MEM) {
    load(shape, register_of(to), distance_of(shape, from),
         is_above_sp(from) ? shape.copies.in_slot(from.mem.disp) : std::nullopt);
  } else {
    overwrite(shape, register_of(to), distance_in(shape, register_of(from)));
  }
}

// False if the instruction is not one of those by which frames are built and taken down.
bool apply_frame_instruction(const DecodedInstruction& instruction, FrameShape& shape) {
  const cs_x86_op& first = instruction.first;
  const cs_x86_op& second = instruction.second;
  switch (instruction.id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
      lower_sp(shape, 8);
      store(shape, register_of(first), shape.sp);
      write_stack(shape, 0, 8, register_of(first));
      return true;
    case X86_INS_POP:
    case X86_INS_POPFQ: pop(shape, register_of(first)); return true;
    case X86_INS_LEAVE:
      overwrite(shape, X86_REG_RSP, shape.fp);
      pop(shape, X86_REG_RBP);
      return true;
    case X86_INS_ADD:
    case X86_INS_SUB:
      if (register_of(first) != X86_REG_RSP || second.type != X86_OP_IMM) return false;
      lower_sp(shape, instruction.id == X86_INS_SUB ? second.imm : -second.imm);
      return true;
    case X86_INS_LEA:
      if (register_of(first) == X86_REG_RSP && is_above_sp(second)) {
        lower_sp(shape, -second.mem.disp);
      } else {
        overwrite(shape, register_of(first), distance_of(shape, second, 0));
      }
      return true;
    case X86_INS_MOV: move(shape, first, second); return true;
    case X86_INS_SYSCALL: shape.copies.keep_callee_saved(); return true;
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

DecodedInstruction summarise_instruction(csh handle, const cs_insn& instruction) {
  const cs_x86& detail = instruction.detail->x86;
  DecodedInstruction decoded = {
      instruction.id,     flow_of(handle, instruction), instruction.address + instruction.size,
      detail.operands[0], detail.operands[1],           {}};
  std::array<std::uint16_t, sizeof(cs_regs) / sizeof(std::uint16_t)> read{};
  auto written = read;
  std::uint8_t read_count = 0;
  std::uint8_t written_count = 0;
  cs_regs_access(handle, &instruction, read.data(), &read_count, written.data(), &written_count);
  for (const unsigned name : std::span(written).first(written_count)) {
    if (const auto number = number_of(name)) decoded.written.set(*number);
  }
  return decoded;
}

}  // namespace

FrameShape FrameShape::common_with(const FrameShape& other) const {
  FrameShape common = {sp == other.sp ? sp : std::nullopt,
                       fp == other.fp ? fp : std::nullopt,
                       {},
                       is_outermost && other.is_outermost,
                       copies.common_with(other.copies)};
  for (std::size_t index = 0; index < callee_saved.size(); ++index) {
    common.callee_saved[index] = callee_saved[index] == other.callee_saved[index] ? callee_saved[index] : lost;
  }
  return common;
}

std::optional<symbols::FrameRule> FrameShape::rule() const {
  return is_outermost || sp || fp ? native_rule() : std::nullopt;
}

std::optional<symbols::FrameRule> FrameShape::native_rule() const {
  if (is_outermost) return symbols::FrameRule();
  const auto cfa =
      sp || fp ? ValueRule{ValueRule::Kind::is_register, sp ? reg::sp : reg::fp, sp.value_or(fp.value_or(0))}
               : copies.cfa();
  if (!cfa) return std::nullopt;
  symbols::FrameRule made = {*cfa, {ValueRule::Kind::at_cfa, 0, -at_entry}};
  for (std::size_t index = 0; index < callee_saved.size(); ++index) {
    const std::int32_t place = callee_saved[index];
    if (place == in_register) continue;
    made.saved.push_back(
        {saved_numbers[index], place == lost ? ValueRule() : ValueRule{ValueRule::Kind::at_cfa, 0, -place}});
  }
  return made;
}

Effect effect_of(const DecodedInstruction& instruction, const FrameShape& before) {
  Effect effect = {instruction.end, instruction.flow, std::nullopt, before};
  const cs_x86_op& operand = instruction.first;
  if (effect.flow != Flow::next) {
    if (effect.flow == Flow::call) effect.after.copies.keep_callee_saved();
    if (operand.type == X86_OP_IMM) effect.target = static_cast<std::uint64_t>(operand.imm);
  } else if (!apply_frame_instruction(instruction, effect.after)) {
    for (std::size_t number = 0; number < aliases.size(); ++number) {
      if (instruction.written[number]) overwrite(effect.after, aliases[number][0]);
    }
    // Capstone does not know of every write, but Intel's order puts what is written first.
    if (instruction.id != X86_INS_CMP && instruction.id != X86_INS_TEST && is_above_sp(operand))
      write_stack(effect.after, operand.mem.disp, operand.size);
  }
  return effect;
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

std::shared_ptr<const DecodedInstruction> InstructionDecoder::read(attach::Bytes code, std::uint64_t address) {
  const std::uint8_t* next = code.data();
  std::size_t size = code.size();
  cs_insn* instruction = capstone_->instruction;
  if (instruction == nullptr || code.empty() ||
      !cs_disasm_iter(capstone_->handle, &next, &size, &address, instruction)) {
    return nullptr;
  }
  return std::make_shared<const DecodedInstruction>(summarise_instruction(capstone_->handle, *instruction));
}

std::optional<Effect> InstructionDecoder::decode(attach::Bytes code, std::uint64_t address,
                                                 const FrameShape& before) {
  const auto instruction = read(code, address);
  return instruction ? std::optional(effect_of(*instruction, before)) : std::nullopt;
}

}  // namespace sampler::unwind
