#include "tests/e2e/stuck/dumps.h"
#include "tests/support/languages.h"

namespace sampler::test {
namespace {

Words look_alikes(const std::string& mode) {
  return {program_of("python-3.11"), source_path("targets/stuck/look_alikes.py"), mode};
}

TEST_CASE("threads that wait and hold nothing up are no finding") {
  const Target target(look_alikes("healthy"));
  // A busy machine may keep the feeder from its core between two looks.
  int clean = 0;
  for (int round = 0; round < 10; ++round) {
    const Json findings = dump_json(target).at("findings");
    UNSCOPED_INFO(findings.dump());
    clean += findings.empty() ? 1 : 0;
  }
  CHECK(clean >= 7);
}

TEST_CASE("requests that wait like idle workers are kept, and each of many peers is named") {
  const Target target(look_alikes("held_up"));
  dump_when(target, [](const Json& dump) {
    return std::ranges::count_if(dump.at("threads"), [](const Json& thread) {
             return thread.at("wait").is_object() && thread.at("wait").at("call") == "poll" &&
                    thread.at("wait").at("object").get<std::string>().find(" -> ") != std::string::npos;
           }) == 201;
  });
  const std::string screen = first_screen(dump_text(target));
  CHECK_HAS(screen, "Blocked thread pool: 5 of 5 workers like thread ");
  CHECK_HAS(screen, "in borrow (look_alikes.py:");

  const Scratch folder;
  const std::string file = folder / "wall.pb.gz";
  output_of({sampler_program(), "attach", target.pid(), "--mode", "wall", "-r", "10ms", "-d", "0.5", "-o", file});
  const Json report = Json::parse(output_of({sampler_program(), "report", "--waits", "--no-idle", "--json", file}));
  std::multimap<std::string, std::string> rows;
  for (const Json& row : report.at("rows")) rows.emplace(row.at("function"), row.at("waits_on"));
  INFO(report.dump());
  for (const char* function : {"ask", "read_body", "Handler.do_GET"}) REQUIRE(rows.count(function) == 1);
  CHECK_HAS(rows.find("ask")->second, "tcp * -> 127.0.0.1:");
  CHECK_HAS(rows.find("read_body")->second, " -> client");
}

TEST_CASE("a process that a signal has stopped is a finding") {
  const Target target(look_alikes("healthy"));
  target.signal(SIGSTOP);
  wait_until("it has stopped", [&] { return target.states().find_first_not_of('T') == std::string::npos; });
  CHECK(dump_text(target).starts_with("Stopped: a signal or a debugger holds 8 threads\n"));
}

TEST_CASE("a handler blocks Node's event loop, and a parked worker does not") {
  const std::string runtime = GENERATE("node", "node-24");
  const Target target({program_of(runtime), source_path("targets/stuck/blocked_loop.js")});
  const Json findings =
      dump_when(target, [](const Json& dump) { return !dump.at("findings").empty(); }).at("findings");
  REQUIRE(findings.size() == 1);
  CHECK(findings.at(0).at("kind") == "blocked_loop");
  CHECK(findings.at(0).at("tids") == Json::array({std::stoi(target.pid())}));
  CHECK_HAS(findings.at(0).at("text").get<std::string>(), "in thumbnail (blocked_loop.js:");
}

}  // namespace
}  // namespace sampler::test
