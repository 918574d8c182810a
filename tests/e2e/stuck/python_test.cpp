#include "tests/e2e/runtimes/each_runtime.h"
#include "tests/e2e/stuck/dumps.h"

namespace sampler::test {
namespace {

Words python_threads(const std::string& runtime, const Words& arguments) {
  return Words{program_of(runtime), source_path("targets/stuck/python_threads.py")} + arguments;
}

// As "kind: object, holder".
std::string python_wait_of(const Json& dump, const Json& thread) {
  const Json& wait = thread.at("wait");
  if (wait.is_null() || wait.at("kind").get<std::string>().empty()) return "";
  std::string text = wait.at("kind").get<std::string>() + ": " + wait.at("object").get<std::string>();
  for (const Json& other : dump.at("threads")) {
    if (other.at("tid") == wait.at("holder_tid")) text += ", " + other.at("name").get<std::string>();
  }
  return text;
}

using PythonWaits = std::map<std::string, std::string>;

// Once its threads wait as expected, or have had ample time to.
Json check_python_waits(const Words& command, const PythonWaits& expected) {
  Json dump;
  PythonWaits waits;
  const auto has_all = [&] {
    dump = Json::parse(output_of(command + Words{"--json"}));
    waits.clear();
    for (const Json& thread : dump.at("threads")) {
      if (expected.contains(thread.at("name"))) waits[thread.at("name")] = python_wait_of(dump, thread);
    }
    return waits == expected;
  };
  CHECK_NOTHROW(wait_until("the threads wait", has_all));
  REQUIRE(waits == expected);
  return dump;
}

TEST_CASE("dump names what Python's threads wait for, and a holder only where Python records one") {
  const std::string runtime = every_one_of({"python"});
  CAPTURE(runtime);
  const Target target(python_threads(runtime, {"waits"}));
  const Json dump = check_python_waits({sampler_program(), "dump", target.pid()},
                                       {{"gate-with", "lock: threading.Lock GATE"},
                                        {"gate-call", "lock: threading.Lock GATE"},
                                        {"gate-bound", "lock: threading.Lock"},
                                        {"timed", "lock: threading.Lock latch"},
                                        {"pays-forth", "lock: threading.RLock Account.guard, pays-back"},
                                        {"pays-back", "lock: threading.RLock Account.guard, pays-forth"},
                                        {"joins", "result: threading.Thread, pays-back"},
                                        {"timed-joins", "result: threading.Thread"},
                                        {"event-1", "signal: threading.Event"},
                                        {"event-2", "signal: threading.Event"},
                                        {"condition", "signal: threading.Condition condition"},
                                        {"notified", "lock: threading.RLock Condition._lock, notifier"},
                                        {"semaphore", "signal: threading.Semaphore"},
                                        {"queue", "channel: queue.Queue"},
                                        {"simple-queue", "channel: queue.SimpleQueue"},
                                        {"future", "result: concurrent.futures.Future"}});
  const auto address_of = [&](const char* name) { return dumped_thread(dump, name).at("wait").at("address"); };
  CHECK(address_of("gate-with") == address_of("gate-call"));
  CHECK(address_of("gate-with") == address_of("gate-bound"));
  CHECK(address_of("gate-with") != address_of("timed"));
  CHECK(address_of("event-1") == address_of("event-2"));
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"pays-forth", "pays-back"}});
  CHECK_NOTHROW(dumped_thread(dump, "a name of more than 15 letters: größer, 更长"));
  // It has run to its end, and waits for any one of the others.
  CHECK(python_wait_of(dump, dumped_thread(dump, "MainThread")).starts_with("result: threading.Thread, "));
}

TEST_CASE("dump finds a deadlock between the GIL and a mutex") {
  const std::string runtime = each_python();
  CAPTURE(runtime);
  const Target target(
      Words{"env", "PYTHON_GIL=1"} +
      python_threads(runtime, {"gil", build_target("stuck/gil_and_mutex.c", {"-shared", "-fPIC"})}));
  const Json dump = dump_when(target, [](const Json& each) { return !each.at("deadlocks").empty(); });
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"MainThread", "wants-gil"}});
  CHECK(python_wait_of(dump, dumped_thread(dump, "wants-gil")) == "lock: the GIL, MainThread");
}

TEST_CASE("dump knows Python's threads after a fork that was made in C") {
  const std::string runtime = each_python();
  CAPTURE(runtime);
  const Target target(python_threads(runtime, {"fork"}));
  check_python_waits({sampler_program(), "dump", target.children().at(0)},
                     {{"newcomer", "lock: threading.RLock, MainThread"}});
}

TEST_CASE("a recording has the names of Python's threads") {
  const Target target(python_threads("python-3.12", {"busy"}));
  const Stacks stacks =
      record_samples(target, 300, {"--mode", "wall", "--threads", "--thread", "^worker-3$"}).stacks;
  CHECK(stacks.share("^worker-3\\b") == 1);
  CHECK(stacks.share("\\.work") > 0.9);
}

TEST_CASE("a recording finds a thread by a name that it gets after Python has long had no threads") {
  const std::string program = R"(
import time
time.sleep(0.8)
import threading
def work():
    end = time.monotonic() + 2
    while time.monotonic() < end: pass
threading.Thread(target=work, name="latecomer").start())";
  const Words command = {"--thread", "^latecomer$", "--", program_of("python-3.12"), "-S", "-c", program};
  CHECK(Recorder("run", command).finish().stacks.share("work") > 0.5);
}

TEST_CASE("Python's locks that change hands show no deadlock") {
  const std::string runtime = each_python();
  CAPTURE(runtime);
  check_never_deadlocked(Target(python_threads(runtime, {"busy"})), 12);
}

TEST_CASE("Python's locks that change hands show no deadlock in 1,000 dumps", "[long]") {
  check_never_deadlocked(Target(python_threads("python-3.11", {"busy"})), 1000);
}

}  // namespace
}  // namespace sampler::test
