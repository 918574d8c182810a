#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

using nlohmann::json;

struct Locked : Target {
  Locked() : Target({build_target("locks.c")}) {
    wait_until("the deadlock is there",
               [&] { return states() == "RSSSSSS" && dump({}).find("Deadlock") != std::string::npos; });
  }

  std::string dump(const Words& flags) const { return output_of(Words{sampler_program(), "dump", pid()} + flags); }
};

const json& thread_named(const json& dump, const std::string& name) {
  for (const json& thread : dump.at("threads")) {
    if (thread.at("name") == name) return thread;
  }
  throw std::runtime_error("no thread is named " + name);
}

TEST_CASE("dump groups equal stacks and says what each thread waits for") {
  const Locked target;
  const std::string text = target.dump({});
  CHECK_HAS(text, "\"locks\", 7 threads");
  CHECK_HAS(text, ": running\n  #0   busy (");
  CHECK_HAS(text, "\n3 threads ");
  CHECK_HAS(text, "sleep_in_variable_frame (" + source_path("targets/locks.c") + ":");
  CHECK_HAS(text, "sleeping in read, waiting for fd 3: pipe:");
  CHECK_HAS(text, ", held by thread ");
  CHECK_HAS(text, "\"a) R \\x1b[2J;\\x0a\uFFFD\"");
  CHECK(text.find("[incomplete]") == std::string::npos);
  CHECK_HAS(target.dump({"--thread", "idler"}), "\"locks\", 3 threads");
}

TEST_CASE("dump --json names the threads of a deadlock") {
  const Locked target;
  const json dump = json::parse(target.dump({"--json"}));
  const json& left = thread_named(dump, "left");
  const json& right = thread_named(dump, "right");
  CHECK(dump.at("pid") == target.id());
  CHECK(dump.at("threads").size() == 7);
  CHECK(dump.at("deadlocks") == json::array({json::array({left["tid"], right["tid"]})}));
  CHECK(left.at("wait").at("holder_tid") == right["tid"]);
  CHECK(left.at("complete") == true);
  CHECK(thread_named(dump, "locks").at("frames").at(0).at("name") == "busy");
}

TEST_CASE("wall mode gets the frame pointer of a sleeper that can be stopped unharmed") {
  const Locked target;
  const Recording recording = record(target, {"-d", "1", "--mode", "wall", "--threads"});
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.weight(";idler;sleep_in_variable_frame;") > 0.9 * recording.stacks.weight("^idler;"));
  CHECK_NEAR(recording.stacks.weight("^a\\) R \\\\x1b\\[2J:\\\\x0a\uFFFD;"), 1000, 20);
}

struct Waiters : Scratch {
  Waiters() {
    wait_until("all four wait", [&] {
      text = output_of({sampler_program(), "dump", target.pid(), "--children"});
      return text.find("Deadlock") != std::string::npos && text.find("/queue") != std::string::npos &&
             text.find("tcp") != std::string::npos;
    });
  }

  Target target{{build_target("waiters.c"), path()}};
  std::string text;
};

TEST_CASE("dump names the file or socket of a wait and the holder of a file lock") {
  const Waiters waiters;
  CHECK_HAS(waiters.text, waiters / "a.lock, locked by process " + waiters.target.pid());
  CHECK_HAS(waiters.text, " -> 127.0.0.1:");
  CHECK(waiters.text.starts_with("Deadlock:\n"));
  CHECK(split(waiters.text.substr(0, waiters.text.find("\n\n")), '\n').size() == 5);
}

TEST_CASE("wall mode ends a blocked stack with what it waits on") {
  const Waiters waiters;
  const Recording recording = record(waiters.target, {"-d", "0.5", "--mode", "wall", "--children"});
  INFO(recording.stacks.digest());
  for (const std::string& wait : {"read: " + waiters / "queue", "flock: " + waiters / "b.lock",
                                  std::string("read: tcp 127.0.0.1:\\d+ -> 127.0.0.1:\\d+")}) {
    CHECK_NEAR(recording.stacks.weight(";\\[sleeping in " + wait + "\\]$"), 500, 25);
  }
  CHECK(std::ranges::count_if(recording.profile.label_sets,
                              [&](output::Labels labels) { return labels["waits_on"] == waiters / "queue"; }) == 1);
}

TEST_CASE("a dump waits for a slow reader longer than for its target") {
  const Target target({build_target("split.c")});
  const std::string script =
      R"({ head -c 65536 /dev/zero; "$0" dump "$1"; echo "status $?"; } | { sleep 5; tail -n 1; })";
  CHECK(output_of({"sh", "-c", script, sampler_program(), target.pid()}) == "status 0\n");
}

TEST_CASE("root sees the kernel's frames of a blocked thread") {
  require_root();
  const Waiters waiters;
  CHECK_HAS(waiters.text, "pipe_read [kernel]");
  const Stacks stacks = record(waiters.target, {"-d", "0.2", "--mode", "wall", "--children"}).stacks;
  CHECK(stacks.weight(";read_from;.*read;.*;vfs_read;.*pipe_read;\\[sleeping") > 0);
}

}  // namespace
}  // namespace sampler::test
