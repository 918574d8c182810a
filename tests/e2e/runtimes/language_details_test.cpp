// What only one of Java, JavaScript and Python has.
#include <cstring>
#include <nlohmann/json.hpp>

#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

void check_tier(const std::string& runtime, const Words& flags, const std::string& tier) {
  const Recording recording = record_shop(runtime, "split", 500, flags);
  INFO(runtime << " " << tier << recording.stacks.digest());
  CHECK(shares_by(recording, "tier")[tier] > 0.1);
  CHECK_NEAR(share_of_seen(recording.stacks, calls({"serve", "parse", "spin"})), 0.6, 0.12);
}

TEST_CASE("Java is walked in each tier") {
  const std::string runtime = each_java();
  check_tier(runtime, {"-Xint"}, "interpreted");
  check_tier(runtime, {"-XX:TieredStopAtLevel=1"}, "c1");
  check_tier(runtime, {"-XX:-TieredCompilation"}, "c2");
}

TEST_CASE("JavaScript is walked in each tier") {
  const std::string runtime = each_node();
  check_tier(runtime, {"--max-lazy", "--no-opt", "--no-maglev", "--no-sparkplug"}, "interpreted");
  check_tier(runtime, {"--no-opt", "--no-maglev", "--always-sparkplug"}, "baseline");
  check_tier(runtime, {"--no-maglev"}, "optimised");
}

TEST_CASE("Java threads and classes have their whole names") {
  const Recording recording = record_samples(Target(shop_target(each_java(), "threads")), 800);
  auto threads = shares_by(recording, "thread");
  CHECK(threads["Order processor north"] > 0.2);
  CHECK(threads["Order processor south"] > 0.2);
  CHECK(shares_by(recording, "class")["Shop$Split"] > 0.7);
}

TEST_CASE("Java's collectors and compilers have their time") {
  const std::string collector = GENERATE("-XX:+UseG1GC", "-XX:+UseSerialGC");
  auto activities =
      shares_by(record_samples(Target(shop_target(each_java(), "churn", {collector})), 1000), "activity");
  CAPTURE(collector);
  CHECK(activities["gc"] > 0.02);
  CHECK(activities["jit"] > 0.02);
}

TEST_CASE("a Node worker thread has its own stack", "[auto]") {
  const Recording recording = record_samples(Target(shop_target(each_node(), "threads")), 500);
  INFO(recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, "^clone3?;.*Worker::Run;.*;main;repeat") > 0.8);
}

TEST_CASE("WebAssembly's functions have their names", "[auto]") {
  const std::string runtime = every_one_of({"node"});
  const Stacks stacks = record_shop(runtime, "wasm", 400).stacks;
  INFO(runtime << stacks.digest());
  CHECK_NEAR(share_of_seen(stacks, ";serve;parse$"), 0.75, 0.12);
  CHECK_NEAR(share_of_seen(stacks, ";serve;wasm-function\\[1\\]$"), 0.25, 0.12);
  CHECK(stacks.weight(";\\d+(;|$)") == 0);
}

TEST_CASE("a WebAssembly function has its caller while its frame is made and removed") {
  const std::string runtime = every_one_of({"node"});
  const Stacks stacks =
      record_main_thread(Target(shop_target(runtime, "wasm-calls", {"--liftoff-only"})), 1500).stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.share(";serve;parse") > 0.05);
  CHECK(stacks.weight("^[^\\[].*;parse") == stacks.weight("^[^\\[].*;serve;parse"));
  CHECK(share_of_seen(stacks, "^[^\\[].*;main;repeat") >= 0.97);
}

void check_deoptimiser(const Words& command) {
  const Stacks stacks = record_main_thread(Target(command), 2000).stacks;
  INFO(command[0] << stacks.digest());
  CHECK(stacks.share("ComputeOutputFrames") > 0.05);
  CHECK(stacks.weight("^[^\\[].*;main;repeat;.*;victim;[^;]*;[^;]*ComputeOutputFrames") >=
        0.95 * stacks.weight("ComputeOutputFrames"));
}

TEST_CASE("a sample in V8's deoptimiser keeps its callers") {
  check_deoptimiser(shop_target(every_one_of({"node"}), "deoptimise", {"--allow-natives-syntax"}));
}

TEST_CASE("a sample in V8's deoptimiser keeps its callers in a stripped Node") {
  const Scratch folder;
  Words command = shop_target("node", "deoptimise", {"--allow-natives-syntax"});
  output_of({"strip", "-o", folder / "node", command[0]});
  command[0] = folder / "node";
  check_deoptimiser(command);
}

TEST_CASE("generators and coroutines are under whatever resumed them", "[auto]") {
  const std::string runtime = each_python();
  const Stacks stacks = record_shop(runtime, "resumed", 600).stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.share(";resumed;(builtin_sum[^;]*;)*produce;spin") > 0.3);
  CHECK(stacks.share(";resumed;" + python_name(runtime, "BaseEventLoop.run_until_complete") + ";.*;" +
                     python_name(runtime, "Handle._run") + ";(.*;)?handle;fetch;spin") > 0.3);
}

TEST_CASE("a sleeping Python thread has its frames and not the GIL", "[auto]") {
  const std::string runtime = each_python();
  const Target target(shop_target(runtime, "threads"));
  const Recording recording = record(target, {"--mode", "wall", "-d", "1"});
  INFO(runtime << recording.stacks.digest());
  CHECK(recording.stacks.weight("nanosleep|select") ==
        recording.stacks.weight(";main;threads;.*(nanosleep|select)"));
  CHECK_NEAR(recording.stacks.share(";main;threads"), 0.5, 0.1);
  if (!has_gil(runtime)) {
    CHECK_THROWS_WITH(shares_by(recording, "gil"), Catch::Contains("has no data for --by gil"));
    return;
  }
  CHECK_NEAR(shares_by(recording, "gil")["held"], 0.5, 0.1);
  wait_until("dump names the holder", [&] {
    return output_of({sampler_program(), "dump", target.pid()}).find("running; holds the GIL") != std::string::npos;
  });
}

TEST_CASE("a free-threaded Python that has turned its GIL on says who holds it") {
  const Target target(shop_target("python-3.14t", "threads", {"-X", "gil=1"}));
  CHECK_NEAR(shares_by(record(target, {"--mode", "wall", "-d", "0.5"}), "gil")["held"], 0.5, 0.1);
}

TEST_CASE("a Python thread has the lines that the interpreter gives it") {
  const std::string runtime = every_one_of({"python"});
  CAPTURE(runtime);
  const Target target({program_of(runtime), source_path("targets/stuck/python_threads.py"), "lines"});
  wait_until("it has listed its frames", [&] { return target.out().ends_with("]\n"); });
  const auto dump = nlohmann::json::parse(output_of({sampler_program(), "dump", "--json", target.pid()}));
  nlohmann::json found;
  for (const auto& thread : dump.at("threads")) {
    for (const auto& frame : thread.at("frames")) {
      if (thread.at("name") == "deep" && frame.at("kind") == "managed")
        found.push_back({frame.at("name"), frame.at("line")});
    }
  }
  CHECK(found == nlohmann::json::parse(split(target.out(), '\n').at(1)));
}

// A copy of it that says it is 3.`minor`.
std::string python_posing_as(const std::string& runtime, char minor, const Scratch& folder) {
  std::string contents = read_file(program_of(runtime));
  const auto version = static_cast<std::uint32_t>(
      std::stoul(output_of({program_of(runtime), "-c", "import sys; print(sys.hexversion)"})));
  const std::string symbol = output_of({"sh", "-c", "nm -D \"$0\" | grep ' Py_Version$'", program_of(runtime)});
  const std::size_t offset = std::stoul(symbol, nullptr, 16);
  REQUIRE(std::memcmp(&contents.at(offset), &version, sizeof version) == 0);
  contents.at(offset + 2) = minor;
  write_text(folder / "python", contents);
  std::filesystem::permissions(folder / "python", std::filesystem::perms::owner_all);
  return folder / "python";
}

TEST_CASE("a later CPython is read only if it publishes its offsets in a known form") {
  const std::string runtime = GENERATE("python-3.15", "python-3.14t", "python-3.12");
  const Scratch folder;
  Words command = shop_target(runtime, "split");
  command[0] = python_posing_as(runtime, 16, folder);
  const Words settings = {"env", "PYTHONHOME=" + downloaded(runtime),
                          "LD_LIBRARY_PATH=" + downloaded(runtime + "/lib")};
  const Recording recording = record_samples(Target(settings + command), 200);
  INFO(runtime << recording.result.err << recording.stacks.digest());
  const bool publishes = is_at_least(runtime, "3.13");
  CHECK_HAS(recording.result.err, "CPython 3.16.");
  CHECK((recording.result.err.find("is not a version") == std::string::npos) == publishes);
  CHECK_NEAR(share_of_seen(recording.stacks, "serve"), publishes ? 1 : 0, 0.05);
}

TEST_CASE("CPython's own frames are shown on request") {
  const std::string runtime = each_python();
  const Target target(shop_target(runtime, "split"));
  CHECK(record_samples(target, 200).stacks.weight("_PyEval_EvalFrameDefault.*spin") == 0);
  const Stacks stacks = record_samples(target, 200, {"--interpreter-frames"}).stacks;
  // Before 3.11, each call of a Python function is a call of the main loop.
  const std::string between = is_at_least(runtime, "3.11") ? "" : ".*;_PyEval_EvalFrameDefault;(.*;)?";
  CHECK(share_of_seen(stacks, ";Py_RunMain;.*;_PyEval_EvalFrameDefault;.*<module> shop.py;" + between + "main;") >
        0.9);
}

TEST_CASE("modules that Python has imported and freed keep their names") {
  const Recording recording =
      Recorder("run", {"--", program_of(each_python()), "-c",
                       "import time; time.sleep(0.3); import asyncio, http.server, unittest"})
          .finish();
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.weight("<module> __init__.py") > 0);
  CHECK(recording.stacks.share("\\[freed") < 0.1);
}

}  // namespace
}  // namespace sampler::test
