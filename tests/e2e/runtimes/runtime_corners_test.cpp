// Where a runtime's code has no ordinary frame, or no record of what it runs.
#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

Recording record_corner(const std::string& runtime, const std::string& mode, const Words& flags,
                        std::uint64_t samples = 600) {
  return record_samples(Target(java_target(runtime, "Corners", flags) + Words{mode}), samples,
                        {"--thread", "^java$"});
}

// So that the last compiler has done its work when the target is ready.
const Words compile_at_once = {"-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=200"};

TEST_CASE("HotSpot's stubs are crossed and have their own names", "[auto]") {
  const std::string runtime = each_java();
  const Stacks stacks = record_corner(runtime, "stubs", compile_at_once, 1000).stacks;
  INFO(runtime << stacks.digest());
  // The VM has other stubs, with longer names, for a processor with AVX-512.
  for (const std::string stub : {"sha512_implCompress", "md5_implCompress", "cipherBlockChaining_encryptAESCrypt",
                                 "updateBytesCRC32", "multiplyToLen", "jbyte_(conjoint_)?arraycopy"}) {
    if (!is_at_least(runtime, stub.starts_with("md5") ? "17" : stub.starts_with("sha512") ? "11" : "8")) continue;
    CAPTURE(stub);
    CHECK(stacks.weight(";Corners.main;.*;" + stub + "[^;]* \\[stub\\]") > 0);
  }
  CHECK(stacks.weight(";Corners.main;.*\\[stub\\]") > 0.98 * stacks.weight("\\[stub\\]"));
  CHECK(stacks.weight("(sha256|md5|encrypt|multiply|SHA2|MD5)[^;]*;(.*;)?sha512_") == 0);
  CHECK(stacks.weight("(Digest|Cipher).*;multiplyToLen") == 0);
}

TEST_CASE("Java's implicit exceptions keep their callers") {
  const std::string runtime = each_java();
  // Compiled code that must give each exception a stack trace is deoptimised for that.
  const std::string flag = GENERATE("-Xint", "-XX:-OmitStackTraceInFastThrow");
  const Stacks stacks = record_corner(runtime, "faults", {flag}).stacks;
  INFO(runtime << flag << stacks.digest());
  CHECK(share_of_seen(stacks, ";Corners.main;") > 0.95);
  CHECK(stacks.weight("tryNull;[^;]*lengthOf;") > 0);
  CHECK(stacks.weight("tryZero;[^;]*divide;") > 0);
  CHECK(stacks.weight("tryNull;.*(divide|tryZero)|tryZero;.*(lengthOf|tryNull)") == 0);
}

const Words faulting_calls = {"Raise;Shop.Faults.TryNull;Shop.Faults.LengthOf",
                              "Raise;Shop.Faults.TryZero;Shop.Faults.Divide"};
constexpr const char* crossed_faults = "TryNull;.*(Divide|TryZero)$|TryZero;.*(LengthOf|TryNull)";

TEST_CASE("a hardware exception in C# keeps the method that faulted and its callers") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10", "mono");
  const Stacks stacks = record_main_thread(Target(managed_target(runtime, "faults")), 1000).stacks;
  INFO(runtime << stacks.digest());
  CHECK(share_of_seen(stacks, under_main) > 0.95);
  for (const std::string& call : faulting_calls) {
    CAPTURE(call);
    CHECK(stacks.share(call) > 0.2);
    CHECK(stacks.weight(call + ";") > 0);
  }
  CHECK(stacks.weight(crossed_faults) == 0);
}

// Stops charge part of the handler's time to the faulting instruction, so its share is taken from events.
TEST_CASE("the handler of a hardware exception in C# has its time under the method that faulted") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10", "mono");
  require_perf();
  const Stacks stacks =
      record_main_thread(Target(managed_target(runtime, "faults")), 600, {"--engine", "perf"}).stacks;
  INFO(runtime << stacks.digest());
  for (const std::string& call : faulting_calls) {
    CAPTURE(call);
    CHECK(stacks.share(call + ";") > 0.1);
  }
  CHECK(stacks.weight(crossed_faults) == 0);
}

TEST_CASE("the loop of an inlined Java method has its name where the code has a record of it") {
  const std::string runtime = each_java();
  CAPTURE(runtime);
  const auto record_loop = [&](const Words& flags) {
    return record_corner(runtime, "loop", compile_at_once + flags, 200);
  };
  const std::string in_leaf = "Loops.total;[^;]*Loops.leaf$";
  // JDK 8 never polls in a counted loop.
  if (is_at_least(runtime, "10")) CHECK(share_of_seen(record_loop({"-XX:+UseG1GC"}).stacks, in_leaf) > 0.9);
  // For this collector, a counted loop has no poll.
  CHECK_HAS(record_loop({"-XX:+UseSerialGC"}).result.err, "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
  const Recording exact =
      record_loop({"-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"});
  CHECK(share_of_seen(exact.stacks, in_leaf) > 0.9);
  CHECK(exact.result.err.find("hidden") == std::string::npos);
}

TEST_CASE("the summary says that Maglev hides inlined functions and its flag shows them") {
  const auto record_with = [](const Words& flags) {
    const Target target(shop_target("node-24", "split", Words{"--no-turbofan"} + flags));
    target.wait_for_work(0.7);
    return record_main_thread(target, 300);
  };
  CHECK_HAS(record_with({}).result.err, "node --no-maglev-inlining shows them");
  const Recording shown = record_with({"--no-maglev-inlining"});
  CHECK(share_of_seen(shown.stacks, calls({"serve", "parse", "spin"})) > 0.4);
  CHECK(shown.result.err.find("hidden") == std::string::npos);
}

TEST_CASE("the summary says that .NET and Mono hide inlined methods and their flags show them") {
  const std::string runtime = GENERATE("dotnet-10", "mono");
  const std::string flag = runtime == "mono" ? "-O=-inline" : "DOTNET_JitNoInline=1";
  const auto record_with = [&](const Words& settings) {
    const Words command =
        Words{"env", "DOTNET_TieredCompilation=0"} + settings + managed_target(runtime, "inlined");
    return record_main_thread(Target(command), 200);
  };
  const Recording hidden = record_with({});
  CHECK(hidden.stacks.weight("Cube") == 0);
  CHECK_HAS(hidden.result.err, flag);
  const Recording shown = record_with({runtime == "mono" ? "MONO_ENV_OPTIONS=" + flag : flag});
  CHECK(shown.stacks.share("Inlined.Total;Shop.Inlined.Cube$") > 0.05);
}

}  // namespace
}  // namespace sampler::test
