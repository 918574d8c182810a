#include <re2/re2.h>

#include "tests/e2e/stuck/java_dumps.h"

namespace sampler::test {
namespace {

// The state and then the functions, leaf first, by the thread's id.
using VirtualStacks = std::map<std::string, Words>;

// `jcmd` hides the JDK's glue, and lambdas' own classes.
bool is_shown_by_jcmd(const std::string& function) {
  return !RE2::PartialMatch(
      function, R"(\$\$Lambda|^jdk\.internal\.vm\.Cont|\$VThreadContinuation|\.runWith$|yieldContinuation)");
}

VirtualStacks virtual_stacks_of_jcmd(const Child& target) {
  const Scratch folder;
  output_of({java_tool("java-25", "jcmd"), target.pid(), "Thread.dump_to_file", "-format=json", folder / "dump"});
  const Json dump = Json::parse(read_file(folder / "dump"));
  VirtualStacks stacks;
  for (const Json& container : dump.at("threadDump").at("threadContainers")) {
    for (const Json& thread : container.at("threads")) {
      if (!thread.value("virtual", false)) continue;
      Words& stack = stacks[thread.at("tid")] = Words{thread.at("state").get<std::string>()};
      for (std::string function : thread.at("stack")) {
        RE2::GlobalReplace(&function, R"(^.*/|\(.*)", "");
        if (is_shown_by_jcmd(function)) stack.push_back(function);
      }
    }
  }
  return stacks;
}

VirtualStacks virtual_stacks_of(const Json& dump) {
  VirtualStacks stacks;
  for (const Json& task : dump.at("tasks")) {
    CHECK(task.at("kind") == "virtual_thread");
    CHECK(task.at("complete") == true);
    Words& stack = stacks[task.at("id").dump()] = Words{task.at("state").get<std::string>()};
    std::ranges::copy_if(functions_of(task), std::back_inserter(stack), is_shown_by_jcmd);
  }
  return stacks;
}

TEST_CASE("virtual threads have their waits and holders, and the frames that jcmd shows") {
  const auto [flags, mode] = GENERATE(table<std::string, std::string>({
      {"-XX:+UseG1GC", "still"},
      {"-XX:+UseG1GC -XX:+UseCompactObjectHeaders", "collect"},
      {"-XX:+UseZGC", "collect"},
      {"-XX:+UseShenandoahGC -Xcomp -XX:TieredStopAtLevel=1 -XX:CompileCommand=quiet -XX:CompileOnly=Tangle::*",
       "collect"},
  }));
  CAPTURE(flags);
  const Target target(java_target("java-25", "Tangle", split(flags + " -Xmx64m", ' ')) + Words{"virtual", mode});
  const Json dump = tangled_dump(target, "tasks");
  const Json& findings = dump.at("findings");
  CHECK(std::count_if(findings.begin(), findings.end(),
                      [](const Json& each) { return each.at("kind") == "deadlock"; }) == 3);
  CHECK(virtual_stacks_of(dump) == virtual_stacks_of_jcmd(target));
}

TEST_CASE("an executor's virtual threads are all tasks") {
  const Target target(java_target("java-25", "Strands") + Words{"600"});
  const Json dump = dump_when(target, [](const Json& each) { return each.at("tasks").size() == 600; });
  for (const Json& task : dump.at("tasks")) {
    REQUIRE(task.at("complete") == true);
    REQUIRE(std::ranges::count(functions_of(task), "Strands.idle") == 1);
  }
}

TEST_CASE("the virtual threads of nested StructuredTaskScopes are tasks, though no registry has them") {
  const Target target(java_target("java-25", "Strands", {"--enable-preview", "-Djdk.trackAllThreads=false"}) +
                      Words{"scopes"});
  const Json dump = dump_when(target, [](const Json& each) { return each.at("tasks").size() == 6; });
  std::multiset<std::string> waits;
  for (const Json& task : dump.at("tasks")) waits.insert(task.at("wait").at("object").get<std::string>());
  CHECK(waits.count("CountDownLatch") == 4);
  CHECK(waits.count("StructuredTaskScope") == 2);
}

TEST_CASE("a join on one of many virtual threads costs no other wait, though the collector runs often") {
  const Target target(java_target("java-25", "Strands", {"-XX:+UseG1GC", "-Xmn4m"}) + Words{"20000", "churn"});
  const Result result = sampler({"dump", target.pid()});
  INFO(first_screen(result.out) << result.err);
  const auto has = [&](const char* pattern) { return RE2::PartialMatch(result.out + result.err, pattern); };
  CHECK(has(R"("locker".* ReentrantLock \w+, held by thread)"));
  CHECK(has(R"("main".* Thread.join)"));
  // How much more there is time for depends on the machine.
  CHECK(has(R"(Thread.join \w+, (task|virtual thread) \d|some holders and deadlocks may be missing)"));
  CHECK(has("20,001 virtual threads|counts of tasks are lower bounds"));
}

TEST_CASE("a recording that starts with the JVM has the frozen frames of virtual threads") {
  // Without its archive, the VM takes long enough to load its first classes that it is seen at that.
  const Words java = java_target("java-25", "Strands", {"-Xshare:off"}) + Words{"run", "briefly"};
  const Stacks stacks = Recorder("run", Words{"--"} + java).finish().stacks;
  INFO(stacks.digest());
  CHECK(stacks.weight(R"(\.runContinuation;.*Strands.buy;.*Strands.compute)") > 0);
}

TEST_CASE("a pinned virtual thread has its wait and its frozen frames on its carrier") {
  const Target target(java_target("java-25", "Strands") + Words{"pin"});
  Json carrier;
  const Json dump = dump_when(target, [&](const Json& each) {
    for (const Json& thread : each.at("threads")) {
      if (java_holder_of(each, thread) == "main") carrier = thread;
    }
    return carrier.is_object();
  });
  CHECK(dump.at("tasks").empty());
  CHECK(carrier.at("task").is_number());
  CHECK(carrier.at("wait").at("object") == "ReentrantLock");
  const Words functions = functions_of(carrier);
  CHECK(std::ranges::count(functions, "Strands.resume") == 10);
  CHECK(std::ranges::count(functions, "java.lang.VirtualThread.runContinuation") == 1);
}

TEST_CASE("a running virtual thread has its whole stack in a profile", "[auto]") {
  const std::string flags = GENERATE("-Xint", "-XX:+UseG1GC", "-XX:+UseZGC");
  const Target target(java_target("java-25", "Strands", {flags, "-Djdk.virtualThreadScheduler.parallelism=1"}) +
                      Words{"run"});
  const Stacks stacks = record_samples(target, 300, {"--thread", "^ForkJoinPool"}).stacks;
  INFO(flags << stacks.digest());
  const std::string start = R"(\.runContinuation;.*\.enterSpecial;[^;]*\.enter;.*;)";
  const std::string calls =
      R"((trade;Strands.buy;(Strands.descend;){151}|trade;Strands.sell;(Strands.descend;){4}|)"
      R"(browse;(Strands.descend;){6})Strands.step;Strands.compute)";
  const double whole = stacks.weight(start + "Strands." + calls);
  CHECK(whole > 0.8 * stacks.weight("Strands.compute"));
  CHECK(whole == stacks.weight(start + "Strands.compute"));
  for (const char* caller : {"buy", "sell", "browse"}) CHECK(stacks.weight(start + "Strands." + caller) > 0);
}

}  // namespace
}  // namespace sampler::test
