#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

using nlohmann::json;

std::string lifecycle() { return build_target("lifecycle.c", {"-fPIE", "-pie"}); }

TEST_CASE("a thread that waits in vfork delays no other", "[auto]") {
  const Target target({lifecycle(), "vfork"});
  wait_until("it is in vfork", [&] { return target.states().starts_with('D'); });
  const Recording recording = record(target, {"-d", "1", "--mode", GENERATE("cpu", "wall")});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.statistics.ticks > recording.statistics.missed_ticks);
  CHECK(recording.stacks.weight(";spinner$") > 200);
  if (recording.profile.measure.name == "wall")
    CHECK_NEAR(recording.stacks.weight(R"(main;wait_in_vfork;.*\[disk wait in vfork\]$)"), 1000, 20);
  CHECK_FALSE(target.is_traced());
}

TEST_CASE("forks of a process with 2 GB complete", "[auto]") {
  Target target({lifecycle(), "large"});
  const Recording recording = record(target, {"-d", "2", "--children"});
  const json report = json::parse(target.finish());
  CHECK(report["forks"] > 2);
  CHECK(report["wrong"] == 0);
  CHECK(recording.stacks.weight("fork_children") > 0);
}

TEST_CASE("a thousand brief children reach their parent and their time is told", "[auto]") {
  const Recording recording =
      Recorder("run", {"--rate", GENERATE("1ms", "20ms"), "--", lifecycle(), "children"}).finish();
  INFO(recording.result.err);
  CHECK(json::parse(split(recording.result.out, '\n').at(1)) == json{{"forks", 1000}, {"wrong", 0}});
  // What the kernel counted for the whole family, less the profiler's own.
  CHECK_NEAR(recording.statistics.sampled_s / (recording.result.cpu_seconds - recording.statistics.profiler_cpu_s),
             1, 0.1);
  CHECK(recording.stacks.weight("fork_children") > 0);
  if (engine_under_test() == "ptrace") {
    CHECK_HAS(recording.result.err, "went unseen");
  } else {
    CHECK(recording.statistics.unsampled_s < 0.05 * recording.statistics.sampled_s);
  }
}

TEST_CASE("recording goes on when the main thread has exited", "[auto]") {
  const Target target({lifecycle(), "main-exits"});
  Recorder through_exit("attach", {target.pid()});
  through_exit.wait_until_recording();
  target.signal(SIGUSR2);
  wait_until("the main thread exits", [&] { return target.states().starts_with('Z'); });
  target.wait_for_work(0.5);
  through_exit.process().signal(SIGINT);
  CHECK(through_exit.finish().stacks.weight(to_thread + std::string("spinner$")) > 400);

  CHECK(record_samples(target, 100).stacks.share(to_thread + std::string("spinner$")) > 0.9);
  CHECK_HAS(sampler({"dump", target.pid()}).out, "spinner (");
}

TEST_CASE("samples keep their names across exec from any thread", "[auto]") {
  // Both programs are at the same fixed address.
  const Words fixed = {"-no-pie"};
  const Target target(
      {build_target("lifecycle.c", fixed), GENERATE("exec", "thread-exec"), build_target("split.c", fixed)});
  Recorder recorder("attach", {target.pid(), "--processes"});
  recorder.wait_until_recording();
  target.wait_for_work(0.4);
  target.signal(SIGUSR2);
  wait_until("it has called exec", [&] { return target.out() == "ready\nready\n"; });
  target.wait_for_work(0.4);
  recorder.process().signal(SIGINT);

  const Stacks stacks = recorder.finish().stacks;
  INFO(stacks.digest());
  CHECK(stacks.weight("^lifecycle;.*;before_exec$") > 200);
  CHECK(stacks.weight("^split;.*;main;serve_request;(parse|render|store)$") > 200);
  CHECK(stacks.weight("(parse|render|store)$") == stacks.weight("main;serve_request;(parse|render|store)$"));
}

TEST_CASE("sampling goes on after a second thread calls exec while the first runs", "[auto]") {
  for (int round = 0; round < 12; ++round) {
    const Recording recording =
        Recorder("run", {"--rate", "200us", "--", lifecycle(), "busy-exec", build_target("split.c"), "0.3"})
            .finish();
    INFO(recording.result.err << recording.stacks.digest());
    REQUIRE(recording.stacks.weight("serve_request") > 2 * recording.stacks.weight("unsampled"));
    REQUIRE(recording.statistics.refused_stops < 10);
  }
}

TEST_CASE("libraries that take turns at one address never get each other's names", "[auto]") {
  const int microseconds = GENERATE(200000, 20000, 300);
  const Words shared = {"-shared", "-fPIC"};
  const Target target({lifecycle(), "plugins", build_target("plugin.c", shared),
                       build_target("plugin.c", shared + Words{"-DNAME=other_plugin"}),
                       std::to_string(microseconds)});
  const Recording recording = record(target, {"-d", "1.5"});
  const Stacks& stacks = recording.stacks;
  INFO(microseconds << stacks.digest());
  // Unless events tell of them, turns that are faster than the map is read can go unnoticed for the first few
  // readings.
  const double allowed = recording.statistics.event_samples > 0 ? 0.004 : 0.02;
  CHECK(stacks.weight("call_first;.*other_plugin|call_second;.*first_plugin") <=
        (microseconds < 1000 ? allowed * stacks.total() : 0));
  if (microseconds < 100000) return;
  CHECK(stacks.share("call_first;.*first_plugin$") > 0.3);
  CHECK(stacks.share("call_second;.*other_plugin$") > 0.3);
}

TEST_CASE("another process that gets the target's id is never recorded", "[auto]") {
  require_root();
  const std::string newcomer = build_target("split.c");
  Target target({lifecycle()});
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  target.wait_for_work(0.1);
  recorder.process().signal(SIGTSTP);
  wait_until("sampler is suspended", [&] { return recorder.process().states().starts_with('T'); });
  target.signal(SIGKILL);
  target.wait();

  const pid_t wanted = target.id();
  clone_args request = {
      .exit_signal = SIGCHLD, .set_tid = reinterpret_cast<std::uint64_t>(&wanted), .set_tid_size = 1};
  const long id = ::syscall(SYS_clone3, &request, sizeof request);
  if (id == 0) ::_exit(::execl(newcomer.c_str(), "split", "30", nullptr));
  REQUIRE(id == wanted);
  recorder.process().signal(SIGCONT);
  const Recording recording = recorder.finish();
  CHECK(::waitpid(wanted, nullptr, WNOHANG) == 0);
  ::kill(wanted, SIGKILL);
  ::waitpid(wanted, nullptr, 0);
  CHECK(recording.statistics.ended_by == "exit");
  CHECK(recording.stacks.weight(";spinner$") > 0);
  CHECK(recording.stacks.weight("serve_request") == 0);
}

TEST_CASE("code that is mapped again or moved or linked at an odd base keeps its name", "[auto]") {
  for (const char* mode : {"mapped-again", "moved"}) {
    CHECK(record_samples(Target({lifecycle(), mode}), 100).stacks.share(";main;call_copy;travelling$") > 0.9);
  }
  const std::string odd =
      build_target("chain.c", {"-no-pie", "-Wl,-Ttext-segment=0x7654000,--section-start=.text=0x9abc120"});
  CHECK(record_samples(Target({odd}), 100).stacks.share(";main;outer;middle;inlined;leaf$") > 0.9);
}

TEST_CASE("ten thousand threads are recorded with 1024 descriptors") {
  const Target target({lifecycle(), "threads", "10000"});
  const Words limited = {"sh", "-c", R"(ulimit -n 1024 && exec "$0" "$@")", sampler_program()};
  const Stacks cpu(output_of(limited + Words{"attach", target.pid(), "-d", "2", "-o", "-"}));
  CHECK(cpu.share(";main;spinner$") > 0.8);
  const Stacks wall(output_of(limited + Words{"attach", target.pid(), "-d", "4", "--mode", "wall", "-o", "-"}));
  INFO(wall.digest());
  CHECK_NEAR(wall.weight(to_thread + std::string("sleeper;")) / 4000, 10000, 500);
  CHECK_HAS(output_of(limited + Words{"dump", target.pid()}), "\n10,000 threads ");
}

TEST_CASE("a thread's id selects its process") {
  const Target target({lifecycle(), "threads", "1"});
  std::string last;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/" + target.pid() + "/task"))
    last = thread.path().filename();
  REQUIRE(last != target.pid());
  CHECK_HAS(sampler({"dump", last}).out, "Process " + target.pid());
}

}  // namespace
}  // namespace sampler::test
