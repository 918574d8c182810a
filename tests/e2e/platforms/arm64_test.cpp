// The arm64 package, in a real arm64 kernel under QEMU.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/platforms/arm64_machine.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;
using Results = Arm64Machine::Results;

void add_programs(const Scratch& root) {
  const Words compiler = {"aarch64-linux-gnu-gcc", "-O2",           "-fomit-frame-pointer",
                          "-fno-builtin",          "-D_GNU_SOURCE", "-pthread"};
  const auto add = [&](const std::string& name, const std::string& source, const Words& flags) {
    fs::copy(build("targets/" + source, compiler + flags), root / ("bin/" + name));
  };
  for (const std::string name : {"copied", "crew", "service", "split", "stacks", "safety/waits"})
    add(fs::path(name).filename(), name + ".c", {"-g", "-mbranch-protection=standard"});
  add("chain-signed", "chain.c", {"-g", "-mbranch-protection=pac-ret+leaf"});
  add("chain-no-tables", "chain.c",
      {"-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-mbranch-protection=standard"});
  fs::copy(build("targets/go/chain.go", {"env", "GOARCH=arm64", "go", "build", "-ldflags=-s -w"}),
           root / "bin/chain-go");
}

Results record_native() {
  require_program("go", "golang-go");
  const Arm64Machine machine("arm64/guest");
  const Scratch& root = machine.root();
  for (const std::string name : {"ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6", "libgcc_s.so.1"})
    fs::copy("/usr/aarch64-linux-gnu/lib/" + name, root / "lib");
  fs::copy(source_path("arm64/busy.py"), root.path());
  output_of({"aarch64-linux-gnu-strip", source_path("../build-arm64/tests/arm64/rules_oracle"), "-o",
             root / "bin/rules_oracle"});
  add_programs(root);
  return machine.run("native.sh");
}

void check_stacks(const Results& results, const std::string& engine) {
  const std::string in_main = to_main;
  const std::string handled = "take_signal;interrupted;[^;]*(sigreturn|vdso)[^;]*;";
  const std::map<std::string, std::string> expected = {
      {"chain-signed", in_main + "outer;middle;inlined;leaf$"},
      {"chain-no-tables", in_main + "outer;middle;leaf$"},
      {"chain-go",
       "^runtime.goexit;runtime.main;main.main;main.outer;main.middle;main.inlined;main.\\(\\*Cart\\).leaf$"},
      {"copied", in_main + "generated;leaf$"},
      {"nested", in_main + handled + "outer_handler;.*;inner_handler;leaf$"},
      {"side-above", "^libc[^;]*;libc[^;]*;" + handled + "inner_handler;leaf$"},
      {"vdso", in_main + "read_clock"},
      {"plt", in_main + "call_library(;labs(@plt)?|;imaxabs)?$"},
      {"fiber", "^[^[].*;fiber_body;leaf$"},
      {"python", "^_start;.*;<module> busy.py;fibonacci"},
      {"deep", in_main + "(recurse;){1000}.*leaf$"}};
  for (const auto& [name, pattern] : expected) {
    const Stacks stacks(results.at(fmt::format("{} {}", name, engine)));
    INFO(name << " " << engine << stacks.digest());
    CHECK(stacks.weight(pattern) > 0.8 * (stacks.total() - stacks.weight("^\\[unsampled\\]$")));
    if (name != "chain-go" && name != "deep" && name != "python") CHECK(stacks.weight("incomplete") == 0);
  }
  const Stacks stacks(results.at("split " + engine));
  INFO(engine << stacks.digest());
  CHECK_NEAR(stacks.share(in_main + "serve_request;parse$"), 0.6, 0.07);
  CHECK_NEAR(stacks.share(in_main + "serve_request;render$"), 0.3, 0.07);
  CHECK(nlohmann::json::parse(results.at("split " + engine + " stats")).at("engine") ==
        (engine == "auto" ? "perf" : engine));
}

// A call cannot be repeated there, so a thread may see one EINTR, and the user is told of it.
void check_waits(const Results& results, const std::string& engine) {
  INFO(results.at("waits " + engine + " report") << results.at("waits " + engine + " warnings"));
  int interrupted = 0;
  for (const auto& thread : nlohmann::json::parse(results.at("waits " + engine + " report"))) {
    CHECK(thread.at("waits") > 50);
    CHECK(thread.at("interrupted") <= 1);
    interrupted += thread.at("interrupted").get<int>();
  }
  CHECK(nlohmann::json::parse(results.at("waits " + engine + " stats")).at("shortened_calls") == interrupted);
  // The caller of a blocked semtimedop is in a register, and a stop there is not safe.
  CHECK(Stacks(results.at("waits " + engine)).share("keep_waiting;in_|;semtimedop;") > 0.5);
}

// Only here may a test sample a whole machine.
void check_machine(const Results& results) {
  const Stacks stacks(results.at("machine"));
  INFO(stacks.digest());
  CHECK(stacks.share("^split;.*;serve_request;") > 0.15);
  CHECK(stacks.share("^service;.*;main;work") > 0.02);
  CHECK(stacks.weight(";(el0_svc|el0_da);") > 0);
  CHECK(stacks.weight("^sampler") == 0);
  CHECK(nlohmann::json::parse(results.at("machine stats")).at("processes") > 10);
}

TEST_CASE("on arm64 the package gives whole stacks and true shares") {
  const Results results = record_native();
  // Its kernel is years older than that of most developers, and has another verifier.
  CHECK_HAS(results.at("doctor"), "stacks of up to 256 KB need no stop");
  CHECK(nlohmann::json::parse(results.at("python auto stats")).at("bpf_samples") > 0);
  for (const std::string engine : {"ptrace", "auto"}) {
    check_stacks(results, engine);
    check_waits(results, engine);
  }
  check_machine(results);
  for (const char* part : {"await_events", "await_job", "await_lock", "await_peer", "waiting for mutex"})
    CHECK_HAS(results.at("dump"), part);
  INFO(results.at("dump") << results.at("rules"));
  CHECK(results.at("dump").find("[incomplete]") == std::string::npos);
  const Words rules = split(split(results.at("rules"), '\n').back(), ' ');
  CHECK(std::stoi(rules.at(0)) > 10 * std::stoi(rules.at(2)));
  CHECK(std::stoi(rules.at(1)) == 0);
}

}  // namespace
}  // namespace sampler::test
