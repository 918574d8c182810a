#include <fmt/core.h>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

Recording record_mode(const std::string& program, const Words& arguments, std::uint64_t samples = 100) {
  return record_samples(Target(Words{program} + arguments), samples);
}

// `leaf` is also seen while it prints that it is ready.
void check_only_stack(const Recording& recording, const std::string& pattern) {
  INFO(pattern << recording.stacks.digest());
  CHECK(recording.stacks.weight(pattern + "leaf(;|$)") > 0);
  CHECK(recording.stacks.weight(pattern + "leaf(;|$)|^\\[unsampled\\]$") == recording.stacks.total());
}

void check_stack(const Words& arguments, const std::string& pattern) {
  check_only_stack(record_mode(build_target("stacks.c"), arguments), pattern);
}

const std::string in_main = to_main;
const std::string in_thread = to_thread;
const std::string handled = "take_signal;interrupted;(__restore_rt|libc[^;]*);";
const std::string nested = handled + "outer_handler;([^;]*(raise|kill|libc)[^;]*;)+(__restore_rt|libc[^;]*);";

TEST_CASE("a walk crosses a signal handler to the interrupted code", "[auto]") {
  check_stack({"handler"}, in_main + handled + "inner_handler;");
  check_stack({"nested"}, in_main + nested + "inner_handler;");
}

TEST_CASE("a walk crosses from an alternate signal stack above or below the thread's own", "[auto]") {
  const std::string side = GENERATE("side-above", "side-below");
  check_stack({side}, in_thread + handled + "inner_handler;");
  check_stack({side + "-nested"}, in_thread + nested + "inner_handler;");
}

TEST_CASE("stacks through the vdso are complete", "[auto]") {
  const Recording recording = record_mode(build_target("stacks.c"), {"vdso"}, 300);
  INFO(recording.stacks.digest());
  CHECK(recording.complete_share() == 1);
  CHECK(recording.stacks.share(in_main + "read_clock;(.*;)?_*clock_gettime;.*(vdso|clock_gettime)") > 0.3);
}

TEST_CASE("a stub of the PLT is named and has its caller", "[auto]") {
  const std::string linker = GENERATE("bfd", "lld", "mold");
  const std::string binding = GENERATE("lazy", "now");
  require_program("ld.lld", "lld");
  require_program("mold", "mold");
  const std::string program = build("targets/stacks.c", {"cc", "-O2", "-fno-builtin", "-D_GNU_SOURCE", "-pthread",
                                                         "-fuse-ld=" + linker, "-Wl,-z," + binding});
  const Target target({program, "plt"});
  // On some processors an interrupt seldom lands on the stub's one jump.
  Recording recording;
  wait_until("a sample is in the stub",
             [&] { return (recording = record_samples(target, 300)).stacks.weight("@plt") > 0; });
  INFO(linker << " " << binding << recording.stacks.digest());
  CHECK(recording.complete_share() == 1);
  CHECK(recording.stacks.weight(in_main + "call_library;labs@plt$") == recording.stacks.weight("@plt"));
}

TEST_CASE("deep recursion is whole", "[auto]") {
  const long depth = GENERATE(2000, 50000);
  const Recording recording = record_mode(build_target("stacks.c"), {"recursion", std::to_string(depth)}, 20);
  check_only_stack(recording, in_main + "(recurse;)+");
  CHECK(std::ranges::count(split(recording.stacks.heaviest(), ';'), "recurse") == depth);
}

TEST_CASE("large frames are crossed up to the stated limit and no further", "[auto]") {
  const std::string program = build_target("stacks.c");
  check_only_stack(record_mode(program, {"large-frames", "1"}, 10), in_thread + "large_frames;");
  check_only_stack(record_mode(program, {"large-frames", "7"}, 5), in_thread + "(large_frames;){7}");
  const Recording too_deep = record_mode(program, {"large-frames", "12"}, 5);
  check_only_stack(too_deep, "^\\[incomplete\\];(large_frames;){8}");
  CHECK(too_deep.statistics.complete_stacks == 0);
  CHECK_HAS(too_deep.result.err, "beyond the copied stack");
}

TEST_CASE("an over-aligned frame beside a variable-length array is crossed", "[auto]") {
  check_stack({"realigned", "1000"}, in_main + "realigned;");
}

TEST_CASE("a call that ends its function has the right caller", "[auto]") {
  check_stack({"noreturn"}, in_main + "ends_with_call;never_returns;");
}

TEST_CASE("a fiber's stack ends at its start whatever junk lies beyond", "[auto]") {
  check_stack({"fiber"}, "^(__start_context|libc[^;]*);fiber_body;");
}

const std::map<std::string, std::string> fiber_roots = {{"makecontext", "(__start_context|libc[^;]*)"},
                                                        {"inner", "make_fiber"},
                                                        {"function", "end_fiber"},
                                                        {"called", "call_first"}};

TEST_CASE("a fiber's first frame is a root however it was started", "[auto]") {
  for (const auto& [mode, root] : fiber_roots) {
    const Recording recording = record_mode(build_target("fibers.c"), {mode});
    INFO(mode << recording.stacks.digest());
    CHECK(recording.stacks.share("^" + root + ";fiber_body;leaf$") > 0.9);
    CHECK(recording.complete_share() == 1);
  }
}

TEST_CASE("a thread that keeps switching fibers shows no frame of one among those of another", "[auto]") {
  for (const auto& [mode, root] : fiber_roots) {
    const Recording recording = record_mode(build_target("fibers.c"), {mode, "switching"}, 400);
    INFO(mode << recording.stacks.digest());
    const std::string switching = "(;switch_stacks|;[^;]*swapcontext[^;]*)?$";
    const double on_fiber = recording.stacks.weight(fmt::format("^{};fiber_body(;leaf)?{}", root, switching));
    CHECK(on_fiber > 0);
    CHECK(on_fiber + recording.stacks.weight("^_start;([^;]*libc[^;]*;)+main(;resume)?" + switching) +
              recording.stacks.weight("^\\[incomplete\\]" + switching + "|^\\[unsampled\\]$") ==
          recording.stacks.total());
  }
}

TEST_CASE("a pointer to a function that wrong tables lead to is not taken for a fiber's root") {
  const Recording recording = record_mode(build_target("fibers.c"), {"misdescribed"});
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share("^\\[incomplete\\];misdescribed;fiber_body;leaf$") > 0.9);
}

TEST_CASE("assembly without unwind information is crossed where its caller can be proved", "[auto]") {
  const std::string program =
      build_target("no_cfi.c", {GENERATE("-fomit-frame-pointer", "-fno-omit-frame-pointer")});
  check_only_stack(record_mode(program, {"with"}), in_main + "caller;with_frame_pointer;");
  check_only_stack(record_mode(program, {"without"}), in_main + "caller;without_frame_pointer;");
  check_only_stack(record_mode(program, {"beyond"}), "^\\[incomplete\\];beyond_analysis;");
}

TEST_CASE("assembly that realigns the stack is crossed by the sp that it keeps", "[auto]") {
  const std::string program =
      build_target("no_cfi.c", {GENERATE("-fomit-frame-pointer", "-fno-omit-frame-pointer")});
  for (const char* function : {"sp_in_register", "sp_in_frame", "sp_pushed"})
    check_only_stack(record_mode(program, {function}), in_main + "caller;" + function + ";");
}

TEST_CASE("a program that has moved its code to other pages keeps its names and stacks", "[auto]") {
  require_program("ld.lld", "lld");
  const std::string program =
      build_target("moved_text.c", GENERATE(Words{"-pie"}, Words{"-no-pie"}, Words{"-fuse-ld=lld"}));
  check_only_stack(record_mode(program, {"anonymous", "all"}), in_main + "middle;");
  check_only_stack(record_mode(program, {"anonymous", "part"}), in_main + "middle;");
  check_only_stack(record_mode(program, {"file", "all"}), in_main + "middle;");
}

TEST_CASE("moved code that was changed does not get the file's names") {
  const Recording recording = record_mode(build_target("moved_text.c"), {"anonymous", "changed"});
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share("\\[anonymous code\\]$") > 0.9);
  CHECK(recording.stacks.weight("leaf") == 0);
}

TEST_CASE("generated code is crossed by its own frame pointer and never by its caller's", "[auto]") {
  const std::string program = build_target("no_cfi.c", {"-fno-omit-frame-pointer"});
  check_only_stack(record_mode(program, {"generated-with"}), in_main + "caller;\\[anonymous code\\];");
  check_only_stack(record_mode(program, {"generated-without"}), "^\\[incomplete\\];\\[anonymous code\\];");
}

TEST_CASE("a stripped function does not get the name of its neighbour", "[auto]") {
  const Words flags = {"-rdynamic", "-fno-toplevel-reorder", "-fno-reorder-functions"};
  const Words symbols = split(output_of({"nm", "-n", "--defined-only", build_target("neighbours.c", flags)}), '\n');
  const auto hidden =
      std::ranges::find_if(symbols, [](const std::string& line) { return line.ends_with(" hidden"); });
  REQUIRE(hidden != symbols.end());
  REQUIRE(std::prev(hidden)->ends_with(" tiny"));

  const Recording recording = record_mode(build_target("neighbours.c", flags + Words{"-s"}), {});
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share(in_main + "neighbours\\+0x" +
                               hidden->substr(0, 16).substr(hidden->find_first_not_of('0')) + "$") > 0.9);
  CHECK(recording.stacks.weight("tiny") == 0);
  CHECK(recording.statistics.unnamed_frames > 0);
  CHECK_HAS(recording.result.err, "No names");
  CHECK_HAS(recording.result.err, "--debug-dir");
}

}  // namespace
}  // namespace sampler::test
