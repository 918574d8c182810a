#include <fmt/core.h>

#include "tests/e2e/platforms/arm64_machine.h"
#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

Arm64Machine::Results record_runtimes() {
  const Arm64Machine machine("arm64-runtimes/guest");
  const Scratch& root = machine.root();
  const std::string headers = "-I/usr/lib/jvm/java-17-openjdk-amd64/include";
  for (const std::string name : {"Shop", "Corners"})
    std::filesystem::copy(java_target("java-17", name).at(2), root / "classes");
  std::filesystem::copy(source_path("targets/managed/shop.js"), root.path());
  for (const std::string bridge : {"java_bridge", "node_bridge"}) {
    std::filesystem::copy(build("targets/managed/" + bridge + ".c",
                                {"aarch64-linux-gnu-gcc", "-O2", "-g", "-D_GNU_SOURCE", "-shared", "-fPIC", headers,
                                 headers + "/linux", "-I" + downloaded("node-24/include/node")}),
                          root / (bridge + ".so"));
  }
  return machine.run("runtimes.sh");
}

// Those of both engines together, as the emulator yields few samples.
Stacks stacks_of(const Arm64Machine::Results& results, const std::string& runtime, const Words& modes) {
  std::string folded;
  for (const std::string& mode : modes) {
    for (const std::string engine : {"ptrace", "auto"})
      folded += results.at(fmt::format("{} {} {}", runtime, mode, engine));
  }
  return Stacks(folded);
}

void check_workloads(const Arm64Machine::Results& results, const std::string& runtime) {
  const Stacks all = stacks_of(results, runtime, {"split", "mixed"});
  const Stacks split = stacks_of(results, runtime, {"split"});
  const Stacks churn = stacks_of(results, runtime, {"churn"});
  INFO(runtime << all.digest() << churn.digest());
  CHECK(share_of_seen(all, "^[^\\[].*" + calls({"main", "repeat"})) >= 0.99);
  CHECK_NEAR(share_of_seen(split, calls({"serve", "parse", "spin"})), 0.6, 0.07);
  CHECK_NEAR(share_of_seen(split, calls({"serve", "render", "spin"})), 0.3, 0.07);
  CHECK(all.weight(calls({"mixed"}) + "(.*;)?through_native;.*calledBack") > 0);
  CHECK(all.weight("library.*(through_native|spin)|(through_native|spin).*library") == 0);
  CHECK(split.share("\\[(anonymous code|unread|inlined calls)") <= 0.05);
  // The emulated profiler is late for many collections, and marks what those may have freed.
  CHECK(share_of_seen(churn, "^[^\\[]") >= 0.9);
  CHECK(churn.weight(calls({"allocate"})) > 0);
  CHECK(churn.weight("allocate.*[vV]ictim") == 0);
}

TEST_CASE("on arm64 Java and Node have whole stacks and true shares") {
  const Arm64Machine::Results results = record_runtimes();
  for (const std::string runtime : {"java-17", "java-25", "node"}) {
    check_workloads(results, runtime);
    CHECK_HAS(results.at(runtime + " dump"), runtime == "node" ? "shop.js:" : "Shop.java:");
  }
  for (const std::string runtime : {"java-17", "java-25"}) {
    const Stacks faulting(results.at(runtime + " faults"));
    INFO(runtime << faulting.digest());
    CHECK(share_of_seen(faulting, ";Corners.main;Corners.repeat") >= 0.9);
    CHECK(faulting.weight("tryNull;.*(divide|tryZero)|tryZero;.*(lengthOf|tryNull)") == 0);
  }
  const Stacks deoptimising(results.at("node deoptimise"));
  INFO(deoptimising.digest());
  CHECK(deoptimising.weight("^[^\\[].*;main;repeat;.*;victim;[^;]*;[^;]*ComputeOutputFrames") >
        0.5 * deoptimising.weight("ComputeOutputFrames"));
}

}  // namespace
}  // namespace sampler::test
