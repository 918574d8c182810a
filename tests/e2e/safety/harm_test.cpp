#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

void check_runs_free(const Child& target) {
  // A thread that was let go may still be on its way out of the stop.
  wait_until("no thread is held",
             [&] { return !target.is_traced() && target.states().find_first_of("tT") == std::string::npos; });
  target.wait_for_work(0);
}

// The pause is the input here: it chooses the moment of a signal.
void pause_at_random(std::mt19937& random) {
  std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
}

const Words hasty_without_names = {"--rate", "100us", "--max-overhead", "100%", "--no-symbols"};

TEST_CASE("INT and TERM and HUP at any moment save the profile and free the target", "[auto]") {
  const Target target({build_target("workloads.c"), "spinners", "2"});
  std::mt19937 random(1);
  std::uint64_t samples = 0;
  for (int round = 0; round < 210; ++round) {
    Recorder recorder("attach", Words{target.pid()} + hasty_without_names);
    wait_until("sampler has started", [&] { return !recorder.process().err().empty(); });
    pause_at_random(random);
    for (int repeats = 0; repeats <= round % 2 * 20; ++repeats)
      recorder.process().signal(std::array{SIGINT, SIGTERM, SIGHUP}[round % 3]);
    const Recording recording = recorder.finish();
    REQUIRE(recording.statistics.ended_by == "signal");
    samples += recording.statistics.samples;
    check_runs_free(target);
  }
  CHECK(samples > 0);
}

TEST_CASE("KILL at any moment frees the target and loses none of its signals", "[auto]") {
  Target target({build_target("safety/signals.c")});
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    Recorder recorder("attach", Words{target.pid()} + hasty_without_names);
    recorder.wait_until_recording();
    pause_at_random(random);
    recorder.process().signal(SIGKILL);
    REQUIRE(recorder.process().wait().status == 128 + SIGKILL);
    check_runs_free(target);
  }
  const json report = json::parse(target.finish());
  CHECK(report["received"] == report["sent"]);
  CHECK(report["wrong"] == 0);
}

TEST_CASE("a suspended profiler holds no thread", "[auto]") {
  const Target target({build_target("workloads.c"), "spinners", "2"});
  Recorder recorder("attach", Words{target.pid()} + hasty_without_names);
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    recorder.wait_until_recording();
    pause_at_random(random);
    recorder.process().signal(SIGTSTP);
    wait_until("sampler is suspended",
               [&] { return recorder.process().states().find_first_not_of('T') == std::string::npos; });
    check_runs_free(target);
    recorder.process().signal(SIGCONT);
  }
  recorder.process().signal(SIGINT);
  CHECK(recorder.finish().statistics.samples > 0);
}

TEST_CASE("no thread stays held while a recording goes on", "[auto]") {
  const Target target({build_target("split.c")});
  Recorder recorder("attach", Words{target.pid()} + hasty_without_names);
  recorder.wait_until_recording();
  target.wait_for_work(2);
  recorder.process().signal(SIGINT);
  CHECK(recorder.finish().statistics.samples > 100);
}

TEST_CASE("a full pipe on stdout holds no thread and loses nothing", "[auto]") {
  const Target target({build_target("split.c")});
  std::array<int, 2> ends{};
  REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
  const std::string filler(static_cast<std::size_t>(::fcntl(ends[1], F_GETPIPE_SZ)), '\n');
  REQUIRE(::write(ends[1], filler.data(), filler.size()) == std::ssize(filler));
  const Scratch folder;
  Child profiler({sampler_program(), "attach", target.pid(), "--engine", engine_under_test(), "-d", "0.3", "-o",
                  "-", "-o", "copy.folded"},
                 {folder.path(), ends[1]});
  ::close(ends[1]);

  wait_until("the file is written", [&] { return std::filesystem::exists(folder / "copy.folded"); });
  check_runs_free(target);
  profiler.signal(GENERATE(SIGINT, SIGTERM, SIGHUP));
  std::string piped;
  for (char byte = 0; ::read(ends[0], &byte, 1) == 1;) piped += byte;
  ::close(ends[0]);
  CHECK(profiler.wait().status == 0);
  CHECK(piped.substr(filler.size()) == read_file(folder / "copy.folded"));
  CHECK_HAS(piped, "serve_request");
}

TEST_CASE("a stopped target stays stopped", "[auto]") {
  const Target target({build_target("split.c"), "1000"});
  target.signal(SIGSTOP);
  wait_until("it stops", [&] { return target.states() == "T"; });
  CHECK(record(target, {"-d", "0.2"}).stacks.total() == 0);
  const Recording wall = record(target, {"-d", "0.2", "--mode", "wall"});
  CHECK_NEAR(wall.stacks.weight(to_main), 200, 10);
  CHECK_HAS(sampler({"dump", target.pid()}).out, ": stopped");
  CHECK(target.states() == "T");
  target.signal(SIGCONT);
  check_runs_free(target);
}

TEST_CASE("job control during a recording is honoured and the duration is kept", "[auto]") {
  const Target target({build_target("workloads.c"), "spinners", "2"});
  Recorder recorder("attach", {target.pid(), "-d", "2", "--rate", "200us", "--mode", GENERATE("cpu", "wall")});
  int stops = 0;
  for (; recorder.process().states() != "Z"; ++stops) {
    target.signal(SIGSTOP);
    wait_until("every thread stops", [&] { return target.states() == "TTT"; });
    std::this_thread::sleep_for(5ms);
    wait_until("every thread is still stopped", [&] { return target.states() == "TTT"; });
    target.signal(SIGCONT);
    std::this_thread::sleep_for(5ms);
  }
  const Recording recording = recorder.finish();
  CHECK(stops > 10);
  CHECK_NEAR(recording.statistics.duration_s, 2, 0.001);
  CHECK(recording.stacks.weight(";spinner$") > 0);
  check_runs_free(target);
}

TEST_CASE("queued signals and faults all arrive in order and intact", "[auto]") {
  Target target({build_target("safety/signals.c"), GENERATE("queued", "faults")});
  const Recording recording = record_samples(target, 2000, {"--rate", "100us", "--max-overhead", "100%"});
  const json report = json::parse(target.finish());
  CHECK(report["sent"] > 1000);
  CHECK(report["received"] == report["sent"]);
  CHECK(report["wrong"] == 0);
  INFO(recording.stacks.digest());
  CHECK(recording.complete_share() == 1);
  CHECK(recording.stacks.weight("start_thread;on_") == 0);
}

TEST_CASE("a loop of short timed waits sees no EINTR and no early timeout", "[auto]") {
  Target target(
      {build_target("safety/waits.c", {GENERATE("-fomit-frame-pointer", "-fno-omit-frame-pointer")}), "1"});
  record(target, Words{"-d", "1.5", "--mode", GENERATE("cpu", "wall")} + hasty_without_names);
  const json report = json::parse(target.finish());
  INFO(report);
  REQUIRE(report.size() == 4);
  for (const json& waiter : report) {
    CHECK(waiter["waits"] > 10);
    CHECK(waiter["interrupted"] == 0);
  }
  for (const char* precise : {"epoll_wait", "sigtimedwait", "semtimedop"})
    CHECK(report[precise]["shortest_ms"] >= 1);
}

TEST_CASE("a long timed wait is not restarted by a dump or a recording late in it", "[auto]") {
  Target target(
      {build_target("safety/waits.c", {GENERATE("-fomit-frame-pointer", "-fno-omit-frame-pointer")}), "4000"});
  wait_until("they wait", [&] { return target.states() == "SSSSS"; });
  std::this_thread::sleep_for(2s);
  const Result dump = sampler({"dump", target.pid()});
  const Recording wall = record(target, {"-d", "0.3", "--mode", "wall"});
  const json report = json::parse(target.finish());

  INFO(report << dump.out << wall.stacks.digest());
  CHECK(dump.out.find("incomplete") == std::string::npos);
  for (const auto& [call, waiter] : report.items()) {
    CHECK_HAS(dump.out, "in_" + call);
    CHECK_NEAR(wall.stacks.weight(to_thread + ("keep_waiting;in_" + call)), 300, 20);
    CHECK(waiter["interrupted"] == 0);
    // A wait that began again would take 6 s.
    CHECK_NEAR(waiter["longest_ms"].get<double>(), 4000, 1500);
  }
}

TEST_CASE("a read of zeros that a stop cuts short is done again", "[auto]") {
  const Target target({build_target("workloads.c"), "kernel"});
  CHECK(record_samples(target, 1000, hasty_without_names).statistics.shortened_calls == 0);
  CHECK(target.out() == "ready\n");
}

TEST_CASE("at most one long write is cut short and the user is told", "[auto]") {
  Target target({build_target("safety/long_writes.c")});
  const Recording recording = record(target, {"-d", "2"});
  const json report = json::parse(target.finish());
  CHECK(report["cut"] <= 1);
  CHECK(report["cut"] == recording.statistics.shortened_calls);
  if (report["cut"] == 1) {
    CHECK_HAS(recording.result.err, "may have truncated a system call");
    CHECK((recording.statistics.event_samples > 0 || recording.stacks.weight("^\\[not stopped\\]$") > 0));
  }
}

}  // namespace
}  // namespace sampler::test
