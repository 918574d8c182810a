// Functions that share their code are told apart by their callers, or are shown as shared.
#include <re2/re2.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

const std::string either = "north or south \\[shared code\\]";

Words merging(const std::string& linker) {
  require_program("ld." + linker, linker == "gold" ? "binutils" : linker);
  return {"-O2", "-ffunction-sections", "-fuse-ld=" + linker, "-Wl,--icf=all,--build-id"};
}

std::string build_merged(const std::string& compiler, const Words& flags) {
  require_program(compiler, compiler);
  return build("targets/merged.c", Words{compiler, "-D_GNU_SOURCE", "-pthread"} + flags);
}

// Each stack under `caller` goes on as `pattern` says, and there are some.
void check_callees(const Stacks& stacks, const std::string& caller, const std::string& pattern) {
  CAPTURE(caller, pattern);
  CHECK(stacks.weight(";" + caller + ";") > 0);
  CHECK(stacks.weight(";" + caller + ";") == stacks.weight(";" + caller + ";(" + pattern + ")$"));
}

void check_told_apart(const Stacks& stacks) {
  INFO(stacks.digest());
  check_callees(stacks, "calls_north", "north");
  check_callees(stacks, "calls_south", "south");
  // GCC does not say what is called where it has merged the callee itself.
  check_callees(stacks, "calls_scan", "scan");
  check_callees(stacks, "calls_scan_fast", "scan_fast|scan or scan_fast \\[shared code\\]");
  check_callees(stacks, "calls_via_north", "via_north(;north|;" + either + ")?");
  check_callees(stacks, "calls_via_south", "via_south(;south|;" + either + ")?");
  check_callees(stacks, "calls_retrieve", "fetch");
  check_callees(stacks, "calls_inner_store", "store");
}

TEST_CASE("functions that a linker has merged are told apart by their call sites") {
  const auto [compiler, linker, version] =
      GENERATE(table<std::string, std::string, std::string>({{"clang", "lld", "-gdwarf-5"},
                                                             {"clang", "gold", "-gdwarf-4"},
                                                             {"gcc", "gold", "-gdwarf-5"},
                                                             {"gcc", "mold", "-gdwarf-4"}}));
  CAPTURE(compiler, linker);
  check_told_apart(record_samples(Target({build_merged(compiler, merging(linker) + Words{version})}), 400).stacks);
}

TEST_CASE("functions that GCC has merged are told apart or shown as shared") {
  check_told_apart(record_samples(Target({build_merged("gcc", {"-O2", "-g"})}), 400).stacks);
}

TEST_CASE("merged functions are shown as shared without debug information") {
  const std::string linker = GENERATE("lld", "gold", "mold");
  const Stacks stacks = record_samples(Target({build_merged("clang", merging(linker))}), 400).stacks;
  INFO(linker << stacks.digest());
  check_callees(stacks, "calls_north", either);
  check_callees(stacks, "calls_south", either);
  // Gold leaves no trace of a static function that it has dropped, except in debug information.
  if (linker != "gold") check_callees(stacks, "calls_scan_fast", "scan or scan_fast \\[shared code\\]");
  check_callees(stacks, "calls_inner_store", "store");
}

TEST_CASE("merged templates are told apart and a constructor keeps its one name") {
  const std::string compiler = GENERATE("g++", "clang++");
  require_program(compiler, compiler == "g++" ? "g++" : "clang");
  const Words flags = Words{compiler, "-g", "-pthread"} + merging("lld");
  const Stacks stacks = record_samples(Target({build("targets/merged_templates.cpp", flags)}), 200).stacks;
  INFO(compiler << stacks.digest());
  check_callees(stacks, "shop::count_ints", "shop::Shelf<int>::count");
  check_callees(stacks, "shop::count_chars", "shop::Shelf<char>::count");
  CHECK(stacks.share(";main;shop::Cart::Cart$") > 0.15);
}

TEST_CASE("a debug file tells merged functions apart in a recording and afterwards") {
  const std::string whole = build_merged("clang", merging("lld") + Words{"-g"});
  const Scratch folder;
  const Scratch debug;
  output_of({"objcopy", "--only-keep-debug", whole, debug / "merged.debug"});
  output_of({"strip", GENERATE("--strip-all", "--strip-debug"), "-R", ".comment", "-o", folder / "merged", whole});
  const Target target({folder / "merged"});
  check_told_apart(record_samples(target, 400, {"--debug-dir", debug.path()}).stacks);

  const Recording bare = record_samples(target, 400, {"-o", folder / "bare.pb.gz"});
  CHECK(bare.stacks.weight(";(north|south)$") == 0);
  output_of({sampler_program(), "symbolize", folder / "bare.pb.gz", "--debug-dir", debug.path(), "-o",
             folder / "named.folded"});
  check_told_apart(Stacks(read_file(folder / "named.folded")));
}

TEST_CASE("dump tells merged functions apart as a recording does") {
  const Target target({build_merged("clang", merging("lld") + Words{"-g"})});
  for (const std::string function : {"north", "south"}) {
    std::string leaf;
    wait_until("dump catches " + function, [&] {
      return RE2::PartialMatch(output_of({sampler_program(), "dump", target.pid()}),
                               "#0 +(.*) \\(.*\n +#1 +calls_" + function + " ", &leaf);
    });
    CHECK(leaf == function);
  }
}

}  // namespace
}  // namespace sampler::test
