#include "tests/e2e/runtimes/each_runtime.h"
#include "tests/e2e/stuck/dumps.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

// `kept` has the kind of each thread's wait in `report --waits`.
void check_no_idle(const Child& target, const std::map<std::string, std::string>& kept, const Words& dropped) {
  wait_until("the threads wait", [&] {
    const Json dump = dump_json(target);
    return std::ranges::all_of(
        kept, [&](const auto& entry) { return dumped_thread(dump, entry.first).at("state") == "sleeping"; });
  });
  const Scratch folder;
  const std::string file = folder / "wall.pb.gz";
  output_of({sampler_program(), "attach", target.pid(), "--mode", "wall", "-r", "5ms", "-d", "1", "-o", file});
  const auto rows = [&](const std::string& thread, const Words& flags) {
    const Words report = {sampler_program(), "report", file, "--json", "--thread", "^" + thread + "$"};
    return Json::parse(output_of(report + flags));
  };
  for (const auto& [thread, kind] : kept) {
    CAPTURE(thread);
    const Json waits = rows(thread, {"--waits", "--no-idle"});
    REQUIRE(!waits.at("rows").empty());
    CHECK(waits.at("rows").at(0).at("kind") == kind);
    CHECK(waits.at("weight") > 0.8 * rows(thread, {}).at("weight").get<double>());
  }
  for (const std::string& thread : dropped) {
    CAPTURE(thread);
    CHECK(rows(thread, {"--no-idle"}).at("weight") < 0.2 * rows(thread, {}).at("weight").get<double>());
  }
}

TEST_CASE("a report without idle waits keeps Java's locks and futures") {
  const std::string runtime = each_java();
  CAPTURE(runtime);
  check_no_idle(Target(java_target(runtime, "Tangle")),
                {{"monitor-a", "lock"},
                 {"lock-a", "lock"},
                 {"mixed-a", "lock"},
                 {"waiter", "condition"},
                 {"promise", "result"},
                 {"future", "result"},
                 {"semaphore", "condition"}},
                Words{"keeper", "queue", "Finalizer", "Reference Handler", "Signal Dispatcher"} +
                    (is_at_least(runtime, "9") ? Words{"Common-Cleaner"} : Words()));
}

TEST_CASE("a report without idle waits keeps the monitors of .NET and Mono") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10", "mono", "mono-boehm");
  CAPTURE(runtime);
  const Words flags = runtime == "dotnet-10" ? Words{"-d:HAS_LOCK"} : Words();
  check_no_idle(Target(run_managed(runtime, build_managed(runtime, flags)) + Words{"waits"}),
                {{"enters", "lock"}, {"awaits a pulse", "condition"}},
                {"holder", ".*(Finalizer|DebugPipe|SigHandler)"});
}

TEST_CASE("a report without idle waits keeps Python's locks and futures") {
  const std::string runtime = each_python();
  CAPTURE(runtime);
  check_no_idle(Target({program_of(runtime), source_path("targets/stuck/python_threads.py"), "waits"}),
                {{"gate-with", "lock"},
                 {"timed", "lock"},
                 {"pays-back", "lock"},
                 {"future", "result"},
                 {"semaphore", "condition"}},
                {"queue", "notifier", "MainThread"});
}

TEST_CASE("a sleeping thread is found by the end of a long name") {
  const Target target(java_target("java-17", "Tangle"));
  const Json dump = dump_json(target, {"--thread", "the-kernel's"});
  REQUIRE(dump.at("threads").size() == 1);
  const Stacks stacks =
      record(target, {"--mode", "wall", "-d", "1", "--threads", "--thread", "the-kernel's"}).stacks;
  CHECK(stacks.share("^a-name-that-is-longer-than-the-kernel's-[^;]*;.*Tangle\\$Named.run") > 0.9);
  CHECK(stacks.total() > 500);
}

}  // namespace
}  // namespace sampler::test
