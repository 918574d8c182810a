#include <fmt/format.h>
#include <re2/re2.h>

#include "tests/e2e/stuck/go_programs.h"

namespace sampler::test {
namespace {

// Leaf first.
std::string chain_of(const Json& task) { return fmt::format("{}", fmt::join(functions_of(task), ";")); }

TEST_CASE("a goroutine leak in an HTTP server is on the first screen") {
  const Target target({go_versions().front().of("leaking_server.go")});
  const Json dump = dump_when(target, [](const Json& now) {
    const auto is_leaked = [](const Json& task) { return task.at("state") == "chan send"; };
    return std::ranges::count_if(goroutines_in(now, "main.lookUpPrice"), is_leaked) == 150;
  });
  CHECK(goroutines_in(dump, "main.lookUpPrice").at(0).at("created_at").at("name") == "main.handleQuote");
  CHECK(goroutines_in(dump, "net/http.(*conn).serve").size() == 300);
  CHECK_HAS(goroutines_in(dump, "net/http.(*conn).serve").at(0).at("wait").at("object").get<std::string>(),
            " -> 127.0.0.1:");
  const std::string screen = first_screen(dump_text(target));
  CHECK(screen.starts_with("Pile: 150 goroutines"));
  CHECK_HAS(screen, "main.lookUpPrice");
}

TEST_CASE("a goroutine that waits in a call from C has its Go frames on both sides") {
  for (const GoVariant& go : go_versions()) {
    const Target target({go.of("parked_callback.go")});
    std::map<bool, std::string> chains;
    dump_when(target, [&](const Json& dump) {
      chains.clear();
      for (const Json& task : dump.at("tasks")) {
        if (task.at("state") == "chan receive" && task.at("runtime_own") == false)
          chains[task.at("name") == "main.callBack"] = chain_of(task);
      }
      return chains.size() == 2 && !goroutine_on_thread_in(dump, "main.sleepInC").is_null();
    });
    INFO(chains[true] << "\n" << chains[false]);
    CHECK(RE2::PartialMatch(chains[true], R"(main.waitInGo;.*runtime.cgocallback;\[native frames not known\];)"
                                          "runtime.cgocall;.*main.callBack;runtime.goexit$"));
    CHECK(RE2::PartialMatch(chains[false], "main.waitInGo;.*runtime.cgocallback;runtime.goexit$"));
  }
}

TEST_CASE("goroutines that run and move while they are read have no false frames") {
  const RE2 possible(
      R"(([^;]*(runtime|sync)\.[^;]*;)*)"
      R"((((main.park;)?main.red3;)?main.red2;main.red1;|((main.park;)?main.blue3;)?main.blue2;main.blue1;)"
      R"(|main.red1;|main.blue1;|(main.grow;)*)main.work;(main.main.[a-z]+\d;)?runtime.goexit)");
  for (const GoVariant& go : go_versions()) {
    const Target target({go.of("restless_goroutines.go")});
    int whole = 0;
    for (int round = 0; round < 15; ++round) {
      const Json dump = dump_json(target);
      for (const Json& task : goroutines_in(dump, "main.work")) {
        INFO(chain_of(task));
        REQUIRE(task.at("complete") == !task.at("frames").empty());
        if (task.at("complete") == false) continue;
        REQUIRE(RE2::FullMatch(chain_of(task), possible));
        ++whole;
      }
    }
    CHECK(whole > 0);
  }
}

TEST_CASE("two goroutines that wait for each other's mutex are a finding") {
  for (const GoVariant& go : go_versions()) {
    const Target target({go.of("two_mutexes.go")});
    wait_until("both are stuck", [&] {
      return dump_text(target).starts_with(
          "Lock: 2 goroutines wait for sync.Mutex; no holder is recorded\n"
          "    1 in main.transfer (two_mutexes.go:14)");
    });
  }
}

}  // namespace
}  // namespace sampler::test
