#include <fmt/core.h>

#include "tests/support/catch.h"
#include "tests/symbols/modules.h"
#include "unwind/code_patterns.h"
#include "unwind/expression.h"
#include "unwind/x86_64/shape_map.h"

namespace sampler::unwind {
namespace {

using Code = std::vector<std::uint8_t>;
namespace reg = attach::reg;

Value run(const Code& expression, std::uint64_t pc = 0) {
  attach::Registers registers;
  registers.set(reg::sp, 0x1000);
  registers.set(reg::pc, pc);
  const std::array pieces = {attach::StackPiece{0x1000, {1, 2, 0, 0, 0, 0, 0, 0}, 0x2000}};
  StackReader stack(pieces);
  return evaluate(expression, std::nullopt, registers, stack);
}

TEST_CASE("the expression for GNU ld's PLT depends on the pc") {
  const Code plt = {0x77, 0x08, 0x80, 0x00, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22};
  CHECK(run(plt, 0x4026).number == 0x1008);
  CHECK(run(plt, 0x402b).number == 0x1010);
}

TEST_CASE("expressions compute and branch and read the stack") {
  CHECK(run({0x77, 0x00, 0x06}).number == 0x201);                            // breg7 0; deref
  CHECK(run({0x77, 0x01, 0x94, 0x01}).number == 2);                          // breg7 1; deref_size 1
  CHECK(run({0x09, 0xf8, 0x32, 0x1b, 0x19}).number == 4);                    // abs(-8 / 2)
  CHECK(run({0x31, 0x32, 0x33, 0x17, 0x1c}).number == UINT64_MAX);           // 1 2 3 rot minus
  CHECK(run({0x35, 0x31, 0x28, 0x01, 0x00, 0x1f, 0x23, 0x02}).number == 7);  // 5; branch over neg; plus 2
}

TEST_CASE("an expression that cannot be evaluated says why") {
  CHECK(run({0x76, 0x00}).failure == WalkEnd::missing_register);
  CHECK(run({0x77, 0x01, 0x06}).failure == WalkEnd::outside_snapshot);
  for (const Code& broken : {Code{}, Code{0x22}, Code{0x31, 0x30, 0x1b}, Code{0x2f, 0xfd, 0xff}, Code{0x0c, 0x01},
                             Code{0x31, 0x31, 0xe0}, Code(40, 0x31)}) {
    CHECK(run(broken).failure == WalkEnd::no_unwind_info);
  }
}

TEST_CASE("every form of call is recognised from behind") {
  for (const Code& call :
       {Code{0xe8, 1, 2, 3, 4}, Code{0xff, 0xd0}, Code{0x41, 0xff, 0xd4}, Code{0xff, 0x13}, Code{0xff, 0x53, 8},
        Code{0xff, 0x14, 0x24}, Code{0xff, 0x54, 0x24, 8}, Code{0xff, 0x15, 1, 2, 3, 4},
        Code{0xff, 0x90, 1, 2, 3, 4}, Code{0xff, 0x14, 0xc5, 1, 2, 3, 4}, Code{0xff, 0x94, 0x24, 1, 2, 3, 4}}) {
    CHECK(ends_with_call(call));
  }
  for (const Code& other : {Code{}, Code{0xc3}, Code{0xff, 0xe0}, Code{0xe9, 1, 2, 3, 4}, Code{0xff, 0x53},
                            Code{0xe8, 1, 2, 3, 4, 0x90}}) {
    CHECK_FALSE(ends_with_call(other));
  }
}

TEST_CASE("code whose stack does not balance has no shapes") {
  CHECK(ShapeMap::of_function(Code{0x53, 0x5b, 0xc3}, 0x100).find(0x101)->sp == 16);  // push; pop; ret
  CHECK(ShapeMap::of_function(Code{0x53, 0x90, 0xc3}, 0x100).find(0x101) == nullptr);
  CHECK(ShapeMap::of_function(Code{0x5b, 0xc3}, 0x100).find(0x100) == nullptr);
}

TEST_CASE("a second way out that drops its arguments leaves the shapes standing") {
  // push; pop; jg +1; ret; pop %r10; lea (%rsp,%rcx,8), %rsp; push %r10; ret
  const Code code = {0x53, 0x5b, 0x7f, 0x01, 0xc3, 0x41, 0x5a, 0x48, 0x8d, 0x24, 0xcc, 0x41, 0x52, 0xc3};
  const ShapeMap shapes = ShapeMap::of_function(code, 0x100);
  REQUIRE(shapes.find(0x101) != nullptr);
  CHECK(shapes.find(0x101)->sp == 16);
  CHECK(!shapes.find(0x10d)->rule());
}

// The compiler's own tables are the oracle for what is worked out from the instructions.
TEST_CASE("frame shapes agree with libc's unwind tables") {
  const auto libc = test::open_module(test::system_library("libc.so.6"));
  const symbols::Segment code = libc->code_segments().at(0);
  int agreed = 0;
  int unknown = 0;
  test::Words contradicted;
  for (std::uint64_t address = code.start; address < code.end; address += 1499) {
    const auto function = libc->unwind_range(address);
    const auto name = libc->symbol(address);
    const auto rule = libc->frame_rule(address);
    if (!function || !name || !rule || name->start != function->start ||
        name->name.find(".cold") != std::string::npos)
      continue;
    if (rule->cfa.kind != symbols::ValueRule::Kind::is_register || rule->cfa.source > reg::sp ||
        rule->cfa.source < reg::fp)
      continue;
    const ShapeMap shapes = ShapeMap::of_function(
        libc->code_at(function->start).first(function->end - function->start), function->start);
    const FrameShape* shape = shapes.find(address);
    const auto distance = shape == nullptr ? std::nullopt : rule->cfa.source == reg::sp ? shape->sp : shape->fp;
    if (!distance) {
      ++unknown;
    } else if (*distance == rule->cfa.offset) {
      ++agreed;
    } else {
      contradicted.push_back(fmt::format("{:#x} in {}", address, name->name));
    }
  }
  CAPTURE(contradicted);
  CHECK(contradicted.empty());
  CHECK(agreed > 100);
  CHECK(agreed > 4 * unknown);
}

}  // namespace
}  // namespace sampler::unwind
