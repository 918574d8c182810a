#include "tests/e2e/stuck/dumps.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

std::string each_runtime_with_monitors() {
  return GENERATE("dotnet-6", "dotnet-8", "dotnet-9", "dotnet-10", "mono", "mono-boehm");
}

Words csharp_locks(const std::string& runtime, const std::string& mode) {
  const Words flags = runtime == "dotnet-10" ? Words{"-d:HAS_LOCK"} : Words();
  return run_managed(runtime, build_managed(runtime, flags)) + Words{mode};
}

// By the name of each thread whose wait is known: "KIND: OBJECT, held by THREAD".
std::map<std::string, std::string> csharp_waits(const Json& dump) {
  std::map<std::string, std::string> waits;
  for (const Json& thread : dump.at("threads")) {
    const Json& wait = thread.at("wait");
    if (wait.is_null() || wait.at("kind").get<std::string>().empty()) continue;
    std::string& text = waits[thread.at("name")];
    text = wait.at("kind").get<std::string>() + ": " + wait.at("object").get<std::string>();
    for (const Json& other : dump.at("threads")) {
      if (other.at("tid") == wait.at("holder_tid")) text += ", held by " + other.at("name").get<std::string>();
    }
  }
  return waits;
}

Json dump_of_csharp_deadlock(const Child& target) {
  return dump_when(target, [](const Json& dump) { return !dump.at("deadlocks").empty(); });
}

TEST_CASE("a deadlock of C# monitors is named, with no help from the runtime", "[auto]") {
  const std::string runtime = each_runtime_with_monitors();
  CAPTURE(runtime);
  const Target target(Words{"env", "DOTNET_EnableDiagnostics=0"} + csharp_locks(runtime, "deadlock"));
  const Json dump = dump_of_csharp_deadlock(target);
  CHECK(deadlocks_of(dump) ==
        std::set<std::set<std::string>>{{"transfer to the account", "transfer to the ledger"}});
  auto waits = csharp_waits(dump);
  CHECK(waits["transfer to the ledger"] == "lock: monitor of Shop.Locks.Ledger, held by transfer to the account");
  CHECK(waits["transfer to the account"] == "lock: monitor of Shop.Locks.Account, held by transfer to the ledger");
  CHECK_HAS(first_screen(dump_text(target)), "Shop.Locks.Transfer");
}

TEST_CASE("a deadlock in .NET may pass through a join, a reader-writer lock and a Lock") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10");
  CAPTURE(runtime);
  const Json dump = dump_of_csharp_deadlock(Target(csharp_locks(runtime, "mixed-deadlock")));
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"joiner", "reader", "writer"}});
  auto waits = csharp_waits(dump);
  CHECK(waits["joiner"] == "result: System.Threading.Thread, held by reader");
  CHECK(waits["reader"] == "lock: System.Threading.ReaderWriterLockSlim, held by writer");
  CHECK(waits["writer"] == (runtime == "dotnet-10" ? "lock: System.Threading.Lock, held by joiner"
                                                   : "lock: monitor of Shop.Locks.Account, held by joiner"));
}

TEST_CASE("a C# thread's wait has a holder only if that one must act") {
  const std::string runtime = each_runtime_with_monitors();
  CAPTURE(runtime);
  std::map<std::string, std::string> expected = {
      {"enters", "lock: monitor of Shop.Locks.Account, held by holder"},
      {"enters a list", "lock: monitor of System.Collections.Generic.List<>, held by holder"},
      {"enters an array", runtime.starts_with("mono") ? "lock: monitor of Account[], held by holder"
                                                      : "lock: monitor, held by holder"},
      {"tries to enter", "lock: monitor of Shop.Locks.Account"},
      {"awaits a pulse", "signal: monitor of Shop.Locks.Mailbox"},
      {"was pulsed", "lock: monitor of Shop.Locks.Ledger, held by pulser"},
      {"joins", "result: System.Threading.Thread, held by holder"},
      {"tries to join", "result: System.Threading.Thread"},
      {"enters what was left", "lock: monitor of Shop.Locks.Account"}};
  // That Join leaves no frame.
  if (runtime == "dotnet-8" || runtime == "dotnet-9") expected.erase("tries to join");
  const Target target(csharp_locks(runtime, "waits"));
  auto waits = csharp_waits(dump_when(target, [&](const Json& dump) {
    auto now = csharp_waits(dump);
    return now["joins"].ends_with("holder") && now["was pulsed"].starts_with("lock") &&
           std::ranges::all_of(expected, [&](const auto& entry) { return now.contains(entry.first); });
  }));
  for (const auto& [thread, wait] : expected) CHECK(waits[thread] == wait);
  CHECK(!waits["gave up"].starts_with("lock"));
  CHECK(!waits["gave up"].starts_with("result"));
}

TEST_CASE("C# locks that change hands are no deadlock") {
  check_never_deadlocked(Target(csharp_locks(each_runtime_with_monitors(), "handover")), 12);
}

TEST_CASE(".NET's locks that change hands are no deadlock in 1,000 dumps", "[long]") {
  const Target target(Words{"env", "DOTNET_EnableDiagnostics=0"} + csharp_locks("dotnet-10", "handover"));
  check_never_deadlocked(target, 1000);
}

TEST_CASE("Mono's locks that change hands are no deadlock in 1,000 dumps", "[long]") {
  check_never_deadlocked(Target(csharp_locks("mono", "handover")), 1000);
}

TEST_CASE("a handler that starves Kestrel's thread pool is on the first screen") {
  const Scratch scratch;
  const Target server(web_target(GENERATE("8", "10"), "starve", scratch));
  const auto is_starved = [](const Json& finding) {
    return finding.at("kind") == "starved_pool" && finding.at("tids").size() >= 12;
  };
  dump_when(server, [&](const Json& dump) {
    return std::any_of(dump["findings"].begin(), dump["findings"].end(), is_starved);
  });
  const std::string text = dump_text(server);
  CHECK_HAS(first_screen(text), "Shop.Web.GetQuote");
  // The first request takes another way through the server, and so may one that came with its connection.
  const Words lines = split(text, '\n');
  CAPTURE(text);
  CHECK(std::ranges::count_if(lines, [](const std::string& line) {
          return line.find("Shop.Web.GetQuote") != std::string::npos;
        }) <= 6);
}

}  // namespace
}  // namespace sampler::test
