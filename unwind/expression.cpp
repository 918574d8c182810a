#include "unwind/expression.h"

#include <array>

#include "symbols/byte_reader.h"

namespace sampler::unwind {
namespace {

// DWARF 5, section 7.7.1.
namespace op {
// clang-format off
enum : std::uint8_t {
  deref = 0x06, const1u = 0x08, const1s, const2u, const2s, const4u, const4s, const8u, const8s, constu, consts,
  dup, drop, over, pick, swap, rot, abs = 0x19, bit_and, div, minus, mod, mul, neg, bit_not, bit_or, plus,
  plus_uconst, shl, shr, shra, bit_xor, bra, eq, ge, gt, le, lt, ne, skip, lit0, lit31 = 0x4f,
  breg0 = 0x70, breg31 = 0x8f, bregx = 0x92, deref_size = 0x94, nop = 0x96,
};
// clang-format on
}  // namespace op

constexpr int most_steps = 1000;

std::optional<std::uint64_t> combine(unsigned code, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  switch (code) {
    case op::bit_and: return a & b;
    case op::bit_or: return a | b;
    case op::bit_xor: return a ^ b;
    case op::plus: return a + b;
    case op::minus: return a - b;
    case op::mul: return a * b;
    case op::div:
      if (b == 0) return std::nullopt;
      return signed_b == -1 ? -a : static_cast<std::uint64_t>(signed_a / signed_b);
    case op::mod: return b != 0 ? std::optional(a % b) : std::nullopt;
    case op::shl: return b < 64 ? a << b : 0;
    case op::shr: return b < 64 ? a >> b : 0;
    case op::shra: return static_cast<std::uint64_t>(signed_a >> std::min<std::uint64_t>(b, 63));
    case op::eq: return a == b;
    case op::ne: return a != b;
    case op::ge: return signed_a >= signed_b;
    case op::gt: return signed_a > signed_b;
    case op::le: return signed_a <= signed_b;
    case op::lt: return signed_a < signed_b;
    default: return std::nullopt;
  }
}

class Machine {
 public:
  Machine(attach::Bytes code, const attach::Registers& registers, StackReader& memory)
      : code_(code), registers_(registers), memory_(memory) {}

  Value run(std::optional<std::uint64_t> first) {
    if (first) push(*first);
    for (int steps = 0; !code_.at_end() && !failure_; ++steps) {
      if (steps == most_steps) fail(WalkEnd::no_unwind_info);
      execute(code_.byte());
    }
    if (!code_.ok()) fail(WalkEnd::no_unwind_info);
    const std::uint64_t result = pop();
    return {result, failure_};
  }

 private:
  void fail(WalkEnd reason) { failure_ = failure_.value_or(reason); }

  void push(std::uint64_t value) {
    if (depth_ == values_.size()) return fail(WalkEnd::no_unwind_info);
    values_[depth_++] = value;
  }

  void push(std::optional<std::uint64_t> value, WalkEnd reason) { value ? push(*value) : fail(reason); }

  std::uint64_t peek(std::size_t below_top) {
    if (below_top < depth_) return values_[depth_ - 1 - below_top];
    fail(WalkEnd::no_unwind_info);
    return 0;
  }

  std::uint64_t pop() {
    const std::uint64_t value = peek(0);
    if (depth_ > 0) --depth_;
    return value;
  }

  void push_register(std::uint64_t number) {
    if (!registers_.has(number)) fail(WalkEnd::missing_register);
    push(registers_.get(number).value_or(0) + static_cast<std::uint64_t>(code_.sleb()));
  }

  void load(std::size_t size) {
    if (size > sizeof(std::uint64_t)) return fail(WalkEnd::no_unwind_info);
    push(memory_.read(pop(), size), WalkEnd::outside_snapshot);
  }

  // Moves the top value below the next `count - 1`.
  void rotate(std::size_t count) {
    if (depth_ < count) return fail(WalkEnd::no_unwind_info);
    std::rotate(values_.begin() + depth_ - count, values_.begin() + depth_ - 1, values_.begin() + depth_);
  }

  void jump(bool taken) {
    const std::uint64_t distance = code_.extended<std::int16_t>();
    if (taken) code_.seek(code_.offset() + distance);
  }

  void execute(unsigned code) {
    if (code >= op::lit0 && code <= op::lit31) return push(code - op::lit0);
    if (code >= op::breg0 && code <= op::breg31) return push_register(code - op::breg0);
    switch (code) {
      case op::const1u: return push(code_.byte());
      case op::const1s: return push(code_.extended<std::int8_t>());
      case op::const2u: return push(code_.read<std::uint16_t>());
      case op::const2s: return push(code_.extended<std::int16_t>());
      case op::const4u: return push(code_.read<std::uint32_t>());
      case op::const4s: return push(code_.extended<std::int32_t>());
      case op::const8u:
      case op::const8s: return push(code_.read<std::uint64_t>());
      case op::constu: return push(code_.uleb());
      case op::consts: return push(static_cast<std::uint64_t>(code_.sleb()));
      case op::bregx: return push_register(code_.uleb());
      case op::deref: return load(sizeof(std::uint64_t));
      case op::deref_size: return load(code_.byte());
      case op::dup: return push(peek(0));
      case op::over: return push(peek(1));
      case op::pick: return push(peek(code_.byte()));
      case op::drop: pop(); return;
      case op::swap: return rotate(2);
      case op::rot: return rotate(3);
      case op::abs: return push(static_cast<std::int64_t>(peek(0)) < 0 ? -pop() : pop());
      case op::neg: return push(-pop());
      case op::bit_not: return push(~pop());
      case op::plus_uconst: return push(pop() + code_.uleb());
      case op::skip: return jump(true);
      case op::bra: return jump(pop() != 0);
      case op::nop: return;
      default: break;
    }
    const std::uint64_t b = pop();
    push(combine(code, pop(), b), WalkEnd::no_unwind_info);
  }

  symbols::ByteReader code_;
  const attach::Registers& registers_;
  StackReader& memory_;
  std::array<std::uint64_t, 32> values_{};
  std::size_t depth_ = 0;
  std::optional<WalkEnd> failure_;
};

}  // namespace

Value evaluate(attach::Bytes expression, std::optional<std::uint64_t> first, const attach::Registers& registers,
               StackReader& stack) {
  return Machine(expression, registers, stack).run(first);
}

}  // namespace sampler::unwind
