// What only one of Java, JavaScript and Python has.
#include "tests/e2e/runtimes/language_recording.h"

namespace sampler::test {
namespace {

std::string each_java() { return GENERATE("java-17", "java-25"); }
std::string each_node() { return GENERATE("node", "node-24"); }
std::string each_python() { return GENERATE("python-3.11", "python-3.12", "python-3.13"); }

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

TEST_CASE("generators and coroutines are under whatever resumed them", "[auto]") {
  const std::string runtime = each_python();
  const Stacks stacks = record_shop(runtime, "resumed", 600).stacks;
  INFO(runtime << stacks.digest());
  CHECK(stacks.share(";resumed;(builtin_sum[^;]*;)*produce;spin") > 0.3);
  CHECK(stacks.share(";resumed;BaseEventLoop.run_until_complete;.*;Handle._run;(.*;)?handle;fetch;spin") > 0.3);
}

TEST_CASE("a sleeping Python thread has its frames and not the GIL", "[auto]") {
  const std::string runtime = each_python();
  const Target target(shop_target(runtime, "threads"));
  const Recording recording = record(target, {"--mode", "wall", "-d", "1"});
  INFO(runtime << recording.stacks.digest());
  CHECK(recording.stacks.weight("nanosleep") == recording.stacks.weight(";main;threads;.*nanosleep"));
  CHECK_NEAR(recording.stacks.share(";main;threads"), 0.5, 0.1);
  CHECK_NEAR(shares_by(recording, "gil")["held"], 0.5, 0.1);
  wait_until("dump names the holder", [&] {
    return output_of({sampler_program(), "dump", target.pid()}).find("running; holds the GIL") != std::string::npos;
  });
}

TEST_CASE("CPython's own frames are shown on request") {
  const Target target(shop_target(each_python(), "split"));
  CHECK(record_samples(target, 200).stacks.weight("_PyEval_EvalFrameDefault.*spin") == 0);
  const Stacks stacks = record_samples(target, 200, {"--interpreter-frames"}).stacks;
  CHECK(share_of_seen(stacks, ";Py_RunMain;.*;_PyEval_EvalFrameDefault;.*<module> shop.py;main;") > 0.9);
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
