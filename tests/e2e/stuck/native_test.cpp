#include "tests/e2e/stuck/dumps.h"

namespace sampler::test {
namespace {

struct StuckInC : Target {
  StuckInC() : Target({build_target("stuck/native_locks.c")}) {
    wait_until("all threads wait",
               [&] { return states() == std::string(16, 'S') && split(out(), '\n').size() == 2; });
    peer = "127.0.0.1:" + split(out(), '\n').at(1);
  }

  std::string peer;
};

TEST_CASE("a deadlock may be made of a mutex and a read-write lock") {
  const StuckInC target;
  const Json dump = dump_json(target);
  CHECK(deadlocks_of(dump) == std::set<std::set<std::string>>{{"reader", "writer"}});
  const auto wait_of = [&](const std::string& name) { return dumped_thread(dump, name).at("wait"); };
  for (const char* name : {"reader", "late-reader"}) {
    CHECK(wait_of(name).at("object") == "read-write lock");
    CHECK(wait_of(name).at("holder_tid") == dumped_thread(dump, "writer").at("tid"));
  }
  for (const char* name : {"held-out", "fair-writer", "fair-reader"}) {
    CHECK(wait_of(name).at("object") == "read-write lock that readers hold");
    CHECK(wait_of(name).at("holder_tid").is_null());
  }
  CHECK(wait_of("fair-writer").at("address") == wait_of("fair-reader").at("address"));
  CHECK(wait_of("worker").at("object") == "futex");

  const std::string text = dump_text(target);
  CHECK(text.starts_with("Deadlock:\n"));
  CHECK_HAS(first_screen(text), "Lock: 4 threads wait for read-write lock that readers hold 0x");
  CHECK_HAS(first_screen(text), "\"writer\" is in the deadlock");
}

TEST_CASE("equal threads are one group, and a wait's frames in the system are one line") {
  const StuckInC target;
  const std::string text = dump_text(target);
  // Each has a connection of its own, and the writers wait for two locks.
  CHECK_HAS(text, "\n3 threads ");
  CHECK_HAS(text, "\n5 threads ");
  const Words lines = split(text.substr(text.find("\"worker\": ")), '\n');
  CHECK_HAS(lines.at(1), "pthread_cond_wait");
  CHECK_HAS(lines.at(2), "wait_for_work");

  const Json worker = dumped_thread(dump_json(target), "worker");
  const std::string full = dump_text(target, {"--full", "--thread", "^worker$"});
  CHECK(std::ranges::count(full, '#') == std::ssize(worker.at("frames")));
  CHECK(worker.at("frames").size() > 4);
}

TEST_CASE("the peer behind a poll or a select on one connection is named") {
  const StuckInC target;
  // A stop turns a timed poll into another call.
  if (GENERATE(false, true)) {
    target.signal(SIGSTOP);
    wait_until("it has stopped", [&] { return target.states() == std::string(16, 'T'); });
    target.signal(SIGCONT);
    wait_until("it waits again", [&] { return target.states() == std::string(16, 'S'); });
  }
  const Json dump = dump_json(target);
  for (const char* name : {"poll", "select"})
    CHECK_HAS(dumped_thread(dump, name).at("wait").at("object").get<std::string>(), " -> " + target.peer);
  CHECK(dumped_thread(dump, "loop").at("wait").at("object").get<std::string>().empty());

  const Scratch folder;
  output_of(
      {sampler_program(), "attach", target.pid(), "--mode", "wall", "-d", "0.3", "-o", folder / "wall.pb.gz"});
  const Json report =
      Json::parse(output_of({sampler_program(), "report", "--waits", "--json", folder / "wall.pb.gz"}));
  std::map<std::string, Json> rows;
  for (const Json& row : report.at("rows")) rows[row.at("function")] = row;
  CHECK_HAS(rows["ask_with_poll"].at("name").get<std::string>(), "tcp * -> " + target.peer);
  CHECK_NEAR(rows["ask_with_poll"].at("self").get<double>(), 3.0 / 16, 0.01);
  for (const char* function : {"ask_with_poll", "ask_with_select", "write_to", "lock_then_read"})
    CHECK(rows[function].at("idle") == false);
  for (const char* function : {"serve_two", "wait_for_work", "main"}) CHECK(rows[function].at("idle") == true);
}

TEST_CASE("the summary of wall time leads with what is not idle") {
  const StuckInC target;
  const std::string summary = record(target, {"--mode", "wall", "-d", "0.3"}).result.err;
  const Words lines = split(summary.substr(summary.find("  share  ")), '\n');
  CHECK_HAS(lines.at(1), "write_to (native_locks.c:");
  CHECK(summary.find("wait_for_work") == std::string::npos);
}

TEST_CASE("native locks that change hands are no deadlock") {
  check_never_deadlocked(Target({build_target("stuck/native_locks.c"), "busy"}), 25);
}

TEST_CASE("native locks that change hands are no deadlock in 1000 dumps", "[long]") {
  check_never_deadlocked(Target({build_target("stuck/native_locks.c"), "busy"}), 1000);
}

}  // namespace
}  // namespace sampler::test
