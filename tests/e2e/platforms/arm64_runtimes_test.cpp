#include <fmt/core.h>

#include "tests/e2e/platforms/arm64_machine.h"
#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

Arm64Machine::Results record_runtimes() {
  const Arm64Machine machine("arm64-runtimes/guest");
  const Scratch& root = machine.root();
  const std::string headers = "-I/usr/lib/jvm/java-17-openjdk-amd64/include";
  std::filesystem::copy(java_target("java-17", "Shop").at(2), root / "classes");
  std::filesystem::copy(source_path("targets/managed/shop.js"), root.path());
  for (const std::string bridge : {"java_bridge", "node_bridge"}) {
    std::filesystem::copy(build("targets/managed/" + bridge + ".c",
                                {"aarch64-linux-gnu-gcc", "-O2", "-g", "-D_GNU_SOURCE", "-shared", "-fPIC", headers,
                                 headers + "/linux", "-I" + downloaded("node-24/include/node")}),
                          root / (bridge + ".so"));
  }
  return machine.run("runtimes.sh");
}

void check_workloads(const Arm64Machine::Results& results, const std::string& runtime, const std::string& engine) {
  for (const std::string mode : {"split", "mixed", "churn"}) {
    const std::string name = fmt::format("{} {} {}", runtime, mode, engine);
    const Stacks stacks(results.at(name));
    INFO(name << results.at(name + " warnings") << stacks.digest());
    CHECK(results.at(name + " warnings").empty());
    CHECK(share_of_seen(stacks, "^[^\\[].*" + calls({"main", "repeat"})) >= 0.99);
    if (mode == "split") {
      CHECK_NEAR(share_of_seen(stacks, calls({"serve", "parse"})), 0.6, 0.07);
      CHECK_NEAR(share_of_seen(stacks, calls({"serve", "render"})), 0.3, 0.07);
    } else if (mode == "mixed") {
      CHECK(stacks.weight(calls({"mixed"}) + "(.*;)?through_native;.*calledBack") > 0);
      CHECK(stacks.weight("library.*(through_native|spin)|(through_native|spin).*library") == 0);
    } else {
      CHECK(stacks.weight(calls({"allocate"})) > 0);
      CHECK(stacks.weight("allocate.*[vV]ictim") == 0);
    }
  }
}

TEST_CASE("on arm64 Java and Node have whole stacks and true shares") {
  const Arm64Machine::Results results = record_runtimes();
  for (const std::string runtime : {"java-17", "java-25", "node"}) {
    for (const std::string engine : {"ptrace", "auto"}) check_workloads(results, runtime, engine);
    CHECK_HAS(results.at(runtime + " dump"), runtime == "node" ? "shop.js:" : "Shop.java:");
  }
}

}  // namespace
}  // namespace sampler::test
