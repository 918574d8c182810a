#include <re2/re2.h>

#include "tests/e2e/stuck/java_dumps.h"

namespace sampler::test {
namespace {

struct Jstack {
  std::map<std::string, std::string> holders;  // by the waiter's name
  std::set<std::set<std::string>> deadlocks;
};

Jstack run_jstack(const std::string& runtime, const Child& target) {
  const std::string text = output_of({java_tool(runtime, "jstack"), "-l", target.pid()});
  std::map<std::string, std::string> wanted;
  std::map<std::string, std::string> owners;
  std::set<std::string> cycle;
  Jstack found;
  std::string thread;
  std::string awaited;  // which its thread has given up, though it is listed as locked
  std::string word;
  bool is_in_cycle = false;
  bool is_blocked = false;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("Found one Java-level deadlock")) is_in_cycle = true;
    if (line.starts_with("Java stack information")) {
      found.deadlocks.insert(std::exchange(cycle, {}));
      is_in_cycle = false;
    }
    if (RE2::PartialMatch(line, "^\"([^\"]*)\"", &thread)) {
      awaited.clear();
      if (is_in_cycle) cycle.insert(thread);
    }
    RE2::PartialMatch(line, R"(- waiting (?:on|to re-lock in wait\(\)) <(\w+)>)", &awaited);
    // JDK 8 has no words for one that has been notified.
    if (line.find("Thread.State") != std::string::npos) is_blocked = line.find("BLOCKED") != std::string::npos;
    if (is_blocked && !awaited.empty()) wanted[thread] = awaited;
    if (RE2::PartialMatch(line, R"(- (?:waiting to|parking to)[^<]*<(\w+)>)", &word)) wanted[thread] = word;
    if (RE2::PartialMatch(line, R"(- (?:locked )?<(\w+)>)", &word) && word != awaited) owners[word] = thread;
  }
  for (const auto& [waiter, lock] : wanted) {
    if (owners.contains(lock)) found.holders[waiter] = owners[lock];
  }
  return found;
}

TEST_CASE("Java's waits are named, and holders and deadlocks are those of jstack") {
  const auto [runtime, flags] = GENERATE(table<std::string, std::string>({
      {"java-8", "-XX:+UseG1GC"},
      {"java-8", "-XX:+UseConcMarkSweepGC -XX:-UseCompressedOops"},
      {"java-11", "-XX:+UseParallelGC"},
      {"java-11", "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC"},
      {"java-17", "-XX:+UseG1GC"},
      {"java-17", "-XX:+UseSerialGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers"},
      {"java-17", "-XX:+UseParallelGC -XX:HeapBaseMinAddress=64g"},
      {"java-17", "-XX:+UseZGC"},
      {"java-17", "-XX:+UseShenandoahGC"},
      {"java-21", "-XX:+UseZGC"},
      {"java-21", "-XX:+UseZGC -XX:+ZGenerational"},
      {"java-25", "-XX:+UseG1GC"},
      {"java-25", "-XX:+UseSerialGC -XX:-UseCompressedOops -XX:LockingMode=1"},
      {"java-25", "-XX:+UseParallelGC -XX:+UseCompactObjectHeaders"},
      {"java-25", "-XX:+UseZGC"},
      {"java-25", "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders"},
  }));
  CAPTURE(runtime, flags);
  const Target target(java_target(runtime, "Tangle", split(flags + " -Xmx64m", ' ')) + Words{"collect"});
  const Json dump = tangled_dump(target, "threads");
  std::map<std::string, std::string> holders;
  for (const Json& thread : dump.at("threads")) {
    const std::string holder = java_holder_of(dump, thread);
    if (!holder.empty() && thread.at("wait").at("kind") == "lock") holders[thread.at("name")] = holder;
  }
  const Jstack jstack = run_jstack(runtime, target);
  CHECK(holders == jstack.holders);
  CHECK(deadlocks_of(dump) == jstack.deadlocks);
  CHECK(jstack.deadlocks.size() == 3);
  CHECK_NOTHROW(dumped_thread(dump, "a-name-that-is-longer-than-the-kernel's-名前"));
}

TEST_CASE("a deadlock in Java's HTTP server is on the first screen") {
  const std::string runtime = each_java();
  const Target target(java_target(runtime, "Bank"));
  const Json dump = dump_when(target, [&](const Json& each) {
    const auto is_behind = [&](const Json& thread) { return java_holder_of(each, thread).starts_with("bank-"); };
    return std::count_if(each.at("threads").begin(), each.at("threads").end(), is_behind) == 12;
  });
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"bank-http-worker-1", "bank-http-worker-2"}});
  const std::string screen = first_screen(dump_text(target));
  INFO(runtime << "\n" << screen);
  for (const char* part : {"bank-http-worker-1", "bank-http-worker-2", "Bank.transfer", "monitor of Bank$Account"})
    CHECK(screen.find(part) != std::string::npos);
}

TEST_CASE("Java's static initialisers that need each other are a deadlock") {
  const std::string runtime = each_java();
  CAPTURE(runtime);
  const Target target(java_target(runtime, "Tangle") + Words{"classes"});
  const Json dump = dump_when(target, [](const Json& each) { return !each.at("deadlocks").empty(); });
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"prices", "taxes"}});
  CHECK(dumped_thread(dump, "prices").at("wait").at("object") == "initialization of Tangle$Taxes");
}

TEST_CASE("a Java thread that has got its monitor and is held at a safepoint does not wait for itself") {
  const std::string runtime = each_java();
  CAPTURE(runtime);
  const Target target(java_target(runtime, "Safepoint", {"-XX:+UseSerialGC", "-Xbatch", "-XX:-TieredCompilation"}));
  const auto holder_in = [](const Json& dump) { return java_holder_of(dump, dumped_thread(dump, "waiter")); };
  dump_when(target, [&](const Json& each) { return holder_in(each) != "main"; });
  // That one may have caught the monitor changing hands.
  const Json dump = dump_json(target);
  CHECK(holder_in(dump).empty());
  CHECK(dump.at("deadlocks").empty());
}

void check_busy_java(const std::string& runtime, const std::string& threads, int dumps) {
  CAPTURE(runtime, threads);
  check_never_deadlocked(Target(java_target(runtime, "Tangle", {"-Xmx16m"}) + Words{"busy", threads}), dumps);
}

TEST_CASE("Java's locks that change hands are no deadlock") {
  check_busy_java("java-17", "platform", 9);
  check_busy_java("java-25", "platform", 9);
  check_busy_java("java-25", "virtual", 9);
}

TEST_CASE("Java's locks that change hands are no deadlock in 1,000 dumps", "[long]") {
  check_busy_java("java-25", "platform", 500);
  check_busy_java("java-25", "virtual", 500);
}

}  // namespace
}  // namespace sampler::test
