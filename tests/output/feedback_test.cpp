#include "output/formats/compiler_feedback.h"

#include "output/base/error.h"
#include "output/formats/folded.h"
#include "tests/support/catch.h"

namespace sampler::output {
namespace {

Profile built_by_clang() {
  Profile profile;
  profile.mappings = {{"/opt/shop"}, {"/lib/libc.so.6"}};
  profile.functions = {{"main", "main", "a.cpp", 10},
                       {"sum", "_Z3sumv.llvm.42", "a.cpp", 20},
                       {"at", "_Z2ati", "a.h", 5},
                       {"memcpy", "memcpy", "m.S", 1},
                       {"shop+0x40"}};
  // Base discriminator 1, and the same unrolled 4 times.
  constexpr std::uint32_t second_block = 1 << 1;
  constexpr std::uint32_t unrolled = second_block | 4 << 8;
  profile.locations = {{0, 1, {{0, 12}}}, {0, 2, {{1, 21}}},
                       {0, 3, {{1, 21}}}, {0, 4, {{2, 6, unrolled}, {1, 23, second_block}}},
                       {1, 5, {{3, 2}}},  {0, 6, {{4}}}};
  profile.stacks = {
      {{1, 0}, 0, 10, 10}, {{2, 0}, 0, 30, 30}, {{3, 0}, 0, 15, 15}, {{4, 0}, 0, 99, 99}, {{5, 0}, 0, 99, 99}};
  return profile;
}

TEST_CASE("the symbol order has the user's own whole functions with the hottest first") {
  CHECK(write_symbol_order(built_by_clang()) == "_Z3sumv.llvm.42\nmain\n");
  CHECK(write_symbol_order(read_folded("main;cool 1\nmain;hot 5\nmain;ns::mangled 9\n")) == "hot\ncool\nmain\n");
  CHECK_THROWS_AS(write_symbol_order(read_folded("a.so+0x10 1\n")), Error);
}

TEST_CASE("the LLVM profile has offsets and blocks and inlined calls") {
  CHECK(write_llvm_sample(built_by_clang()) ==
        "_Z3sumv:100:30\n 1: 30\n 3.1: _Z2ati:60\n  1.1: 60\n"
        "main:17:0\n 2: 17 _Z3sumv:17\n");
  CHECK_THROWS_AS(write_llvm_sample(read_folded("main 1\n")), Error);
}

}  // namespace
}  // namespace sampler::output
