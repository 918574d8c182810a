#include <fmt/format.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

const Words c_flags = {"-O2", "-g", "-D_GNU_SOURCE", "-pthread"};

void check_chain(const std::string& source, const Words& compiler, const std::string& pattern,
                 const Words& flags = {}) {
  const Recording recording = record_samples(Target({build("targets/" + source, compiler)}), 100, flags);
  INFO(fmt::format("{}", fmt::join(compiler, " ")) << recording.stacks.digest());
  CHECK(recording.stacks.share(pattern) > 0.9);
  CHECK(recording.complete_share() >= (source.ends_with(".go") ? 0.9 : 1));
}

void check_c_chain(const Words& compiler, const std::string& start = to_main) {
  check_chain("chain.c", compiler + c_flags, start + "outer;middle;inlined;leaf$");
}

TEST_CASE("every compiler and linker gives the same stack", "[auto]") {
  require_program("clang", "clang");
  require_program("ld.lld", "lld");
  require_program("mold", "mold");
  const std::string compiler = GENERATE("gcc", "clang");
  const std::string linker = GENERATE("bfd", "lld", "mold");
  check_c_chain({compiler, "-fuse-ld=" + linker, "-fPIE", "-pie"});
  check_c_chain({compiler, "-fuse-ld=" + linker, "-fno-PIE", "-no-pie"});
}

TEST_CASE("every way of keeping unwind rules and debug information gives the same stack") {
  check_c_chain({"gcc", "-static"});
  check_c_chain({"gcc", "-static-pie"});
  check_c_chain({"gcc", "-fno-asynchronous-unwind-tables"});
  check_c_chain({"gcc", "-gdwarf-4"});
  check_c_chain({"gcc", "-gdwarf-5", "-gz=zlib"});
  check_c_chain({"gcc", "-flto", "-fno-omit-frame-pointer"});
}

TEST_CASE("musl gives the same stack", "[auto]") {
  require_program("musl-gcc", "musl-tools");
  const std::string start = "^(_start;(_start_c;)?)([^;]*(libc|musl)[^;]*;)+main;";
  check_c_chain({"musl-gcc"}, start);
  check_c_chain({"musl-gcc", "-static"}, start);
}

TEST_CASE("C++ names are qualified and have no parameters") {
  require_program("clang++", "clang");
  check_chain(
      "chain.cpp", {GENERATE("g++", "clang++"), "-O2", "-g", GENERATE("-gdwarf-4", "-gdwarf-5"), "-pthread"},
      std::string(to_main) +
          R"(shop::outer;shop::middle;shop::\(anonymous namespace\)::Till::inlined;shop::Cart<int>::leaf$)");
}

TEST_CASE("Rust names have no hashes in either mangling", "[auto]") {
  require_program("rustc", "rustc");
  const std::string pattern =
      "^_start;.*;chain::main;chain::outer;chain::middle;chain::inlined;<?chain::Cart>?::leaf(;|$)";
  const Words rustc = {"rustc", "-O", "-g", "--crate-name", "chain"};
  check_chain("chain.rs", rustc, pattern);
  check_chain("chain.rs", rustc + Words{"-C", "symbol-mangling-version=v0"}, pattern);
}

TEST_CASE("a goroutine's stack is complete", "[auto]") {
  require_program("go", "golang-go");
  check_chain(
      "go/chain.go", {"go", "build"},
      R"(^runtime.goexit;runtime.main;main.main;main.outer;main.middle;main.inlined;main.\(\*Cart\).leaf$)");
}

TEST_CASE("the flag --lines gives the file and line of each frame") {
  check_chain("chain.c", Words{"gcc"} + c_flags,
              R"(;middle \(/.*/chain\.c:8\);inlined \(/.*/chain\.c:6\);leaf \(/.*/chain\.c:4\)$)", {"--lines"});
}

TEST_CASE("a debug file is found by its build id and refused if it is another build's") {
  const Scratch folder;
  const std::string id = "ab12345678";
  const std::string by_id = folder / ".build-id/ab/12345678.debug";
  const std::string program = build_target("chain.c", {"-Wl,--build-id=0x" + id});
  std::filesystem::create_directories(folder / ".build-id/ab");
  output_of({"strip", "-o", folder / "stripped", program});
  const Target target({folder / "stripped"});
  const Words flags = {"--debug-dir", folder.path()};

  output_of({"objcopy", "--only-keep-debug", program, by_id});
  CHECK(record_samples(target, 100, flags).stacks.share(";main;outer;middle;inlined;leaf$") > 0.9);
  CHECK(record_samples(target, 100, flags + Words{"--no-symbols"}).stacks.weight("leaf|main") == 0);

  output_of({"objcopy", "--only-keep-debug", build_target("split.c"), by_id});
  const Recording refused = record_samples(target, 100, flags);
  CHECK(refused.stacks.share(";stripped\\+0x[0-9a-f]+$") > 0.9);
  CHECK_HAS(refused.result.err, by_id + " is from another build");
}

}  // namespace
}  // namespace sampler::test
