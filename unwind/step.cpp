#include "unwind/step.h"

#include "unwind/expression.h"

namespace sampler::unwind {
namespace {

using symbols::ValueRule;
namespace reg = attach::reg;

Value follow(const ValueRule& rule, std::optional<std::uint64_t> cfa, const attach::Registers& registers,
             StackReader& stack) {
  const auto offset = static_cast<std::uint64_t>(rule.offset);
  switch (rule.kind) {
    case ValueRule::Kind::at_cfa:
      if (!cfa) break;
      return Value::or_else(stack.read(*cfa + offset), WalkEnd::outside_snapshot);
    case ValueRule::Kind::is_cfa:
      if (!cfa) break;
      return {*cfa + offset};
    case ValueRule::Kind::is_register:
      if (const auto value = registers.get(rule.source)) return {*value + offset};
      return {0, WalkEnd::missing_register};
    case ValueRule::Kind::is_expression: return evaluate(rule.expression, cfa, registers, stack);
    case ValueRule::Kind::at_expression: {
      const Value address = evaluate(rule.expression, cfa, registers, stack);
      return address.failure ? address : Value::or_else(stack.read(address.number), WalkEnd::outside_snapshot);
    }
    case ValueRule::Kind::undefined: break;
  }
  return {0, WalkEnd::no_unwind_info};
}

// Rules in an epilogue still name slots that were popped, and a perf event copies nothing below sp.
bool was_popped(const ValueRule& rule, std::uint64_t cfa, std::uint64_t sp) {
  return rule.kind == ValueRule::Kind::at_cfa && cfa + static_cast<std::uint64_t>(rule.offset) < sp;
}

}  // namespace

std::optional<WalkEnd> step(const symbols::FrameRule& rule, attach::Registers& registers, StackReader& stack) {
  if (rule.return_address.kind == ValueRule::Kind::undefined) return WalkEnd::root;
  const Value cfa = follow(rule.cfa, std::nullopt, registers, stack);
  if (cfa.failure) return cfa.failure;
  const Value return_address = follow(rule.return_address, cfa.number, registers, stack);
  if (return_address.failure) return return_address.failure;

  attach::Registers caller = registers;
  caller.keep_only(rule.preserved);
  caller.set(reg::sp, cfa.number);
  caller.set(reg::pc, reg::without_signature(return_address.number));
  for (const symbols::SavedRegister& saved : rule.saved) {
    const Value value = follow(saved.rule, cfa.number, registers, stack);
    if (!value.failure) {
      caller.set(saved.number, value.number);
    } else if (saved.number == reg::sp) {
      return value.failure;
    } else if (!was_popped(saved.rule, cfa.number, registers.sp())) {
      caller.forget(saved.number);
    }
  }
  registers = caller;
  return std::nullopt;
}

std::optional<PlainRule> PlainRule::from(const symbols::FrameRule& rule) {
  const auto is_near_cfa = [](const ValueRule& value) {
    return value.kind == ValueRule::Kind::at_cfa && value.offset <= -8 && value.offset >= -INT16_MAX;
  };
  if (rule.is_signal_frame || rule.cfa.kind != ValueRule::Kind::is_register || rule.cfa.source >= reg::count ||
      rule.cfa.offset != static_cast<std::int32_t>(rule.cfa.offset) || !is_near_cfa(rule.return_address))
    return std::nullopt;
  const auto depth_of = [](const ValueRule& value) { return static_cast<std::uint16_t>(-value.offset); };
  PlainRule plain = {rule.preserved, static_cast<std::int32_t>(rule.cfa.offset),
                     static_cast<std::uint8_t>(rule.cfa.source), 0, depth_of(rule.return_address)};
  plain.deepest = plain.return_depth;
  for (const symbols::SavedRegister& saved : rule.saved) {
    if (!is_near_cfa(saved.rule) || saved.number == reg::sp || plain.count == plain.saved.size())
      return std::nullopt;
    plain.saved[plain.count++] = {saved.number, depth_of(saved.rule)};
    plain.deepest = std::max(plain.deepest, depth_of(saved.rule));
  }
  return plain;
}

}  // namespace sampler::unwind
