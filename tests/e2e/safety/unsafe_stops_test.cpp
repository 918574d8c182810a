#include <nlohmann/json.hpp>
#include <utility>

#include "tests/e2e/recording.h"
#include "tests/support/languages.h"

namespace sampler::test {
namespace {

using nlohmann::json;

const Words hasty = {"--rate", "100us", "--max-overhead", "100%"};

// A `sampler` that has no perf events. Being under a filter, it cannot read those of others.
Words without_events() { return {build_target("safety/deny.c"), "perf_event_open", sampler_program()}; }

int count_of(Target& target, const char* what) { return json::parse(target.finish()).at(what); }

TEST_CASE("a sandbox that punishes a restarted call lives and the summary says why it was not stopped", "[auto]") {
  require_root();
  require_perf();
  Target target({build_target("safety/sandbox.c"), GENERATE("kill", "errno", "notify"), "busy"});
  const Recording recording = record(target, Words{"-d", "0.4", "--mode", "wall"} + hasty);
  CHECK(recording.statistics.stops <= 1);
  CHECK(recording.stacks.weight(to_main + std::string("work$")) > 0);
  CHECK_HAS(recording.result.err, "Not held  1 thread: its seccomp filter may reject");
  CHECK(record(target, Words{"-d", "0.2"} + hasty).stacks.weight(";work$") > 0);
  for (int round = 0; round < 5; ++round) CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), " main ");
  CHECK(count_of(target, "failed") == 0);
}

TEST_CASE("a sandboxed thread is not woken from a timed wait", "[auto]") {
  Target target({build_target("safety/sandbox.c"), "kill", "asleep"});
  wait_until("it sleeps", [&] { return target.states() == "S"; });
  const long timeslices = target.timeslices();
  const Result dump = sampler({"dump", target.pid()});
  CHECK_HAS(dump.out, "sleep_in_variable_frame");
  CHECK_HAS(dump.err, "1 thread not stopped");
  const Recording recording = record(target, {"-d", "0.2", "--mode", "wall"});
  CHECK(recording.stacks.weight("sleep_in_variable_frame") > 100);
  CHECK_HAS(recording.result.err, "Not held  1 thread");
  CHECK(target.timeslices() == timeslices);
  CHECK(count_of(target, "failed") == 0);
}

TEST_CASE("a sandbox lives if its filter comes late or its stops are forced", "[auto]") {
  const bool is_late = GENERATE(true, false);
  Target target({build_target("safety/sandbox.c"), "kill", is_late ? "late" : "busy"});
  Recorder recorder("attach",
                    Words{target.pid(), "--mode", "wall"} + hasty + (is_late ? Words() : Words{"--force-stops"}));
  recorder.wait_until_recording();
  target.wait_for_work(0.05);
  if (is_late) target.signal(SIGUSR1);
  target.wait_for_work(is_late ? 0.1 : 0.3);
  recorder.process().signal(SIGINT);
  const output::Statistics statistics = recorder.finish().statistics;
  if (!is_late) CHECK(statistics.restarted_calls > 0);
  CHECK(count_of(target, "failed") == 0);
}

TEST_CASE("a harmless filter of one thread does not vouch for that of another") {
  require_root();
  const Target target({build_target("safety/sandbox.c"), "notify", "second"});
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  target.wait_for_work(0.1);
  target.signal(SIGUSR1);
  target.wait_for_work(1);
  recorder.process().signal(SIGINT);
  CHECK_HAS(recorder.finish().result.err, "its seccomp filter may reject");
}

TEST_CASE("a 32-bit program that a target starts is left alone and the summary says so", "[auto]") {
  const std::string program = build("targets/safety/waits_32.s", {"cc", "-m32", "-nostdlib", "-static"});
  Target target({"sh", "-c", "trap 'exec $0' USR1; echo ready; while :; do :; done", program});
  Recorder recorder("attach", Words{target.pid(), "--mode", GENERATE("cpu", "wall")} + hasty);
  recorder.wait_until_recording();
  target.signal(SIGUSR1);
  CHECK(target.wait().status == 0);
  const Recording recording = recorder.finish();
  CHECK_HAS(recording.result.err, "Not held  1 thread: it has started a 32-bit program");
  CHECK(recording.stacks.weight("^\\[not stopped\\]$") > 0);
}

TEST_CASE("a harmless filter does not keep a thread from being stopped") {
  require_root();
  SECTION("root reads it") {
    const Recording recording = record_samples(Target({build_target("safety/sandbox.c"), "allow", "busy"}), 50);
    CHECK(recording.statistics.event_samples == 0);
  }
  SECTION("it is that of our own container") {
    const Result result = run(without_events() + Words{"run", "-d", "0.3", "-o", "out.folded", "--", "timeout",
                                                       "0.5", build_target("split.c")});
    CHECK_HAS(result.err, "parse");
    CHECK(result.err.find("Not held") == std::string::npos);
  }
}

TEST_CASE("a filter that cannot be read keeps a thread from being stopped and all commands say so") {
  require_root();
  // It has two filters, and `sampler` one.
  Target target({build_target("safety/deny.c"), "ptrace", build_target("safety/sandbox.c"), "kill", "busy"});
  const Result result = run(without_events() + Words{"attach", target.pid(), "-d", "0.3", "-o", "-"});
  CHECK(Stacks(result.out).share("^\\[not stopped\\]$") > 0.9);
  for (const char* part : {"no thread was stopped", "only root outside a container", "--force-stops"})
    CHECK_HAS(result.err, part);
  CHECK_HAS(output_of(without_events() + Words{"doctor", target.pid()}), "will not be stopped");
  CHECK(count_of(target, "failed") == 0);
}

TEST_CASE("a real-time thread is not stopped", "[auto]") {
  require_root();
  require_perf();
  if (run({"chrt", "--fifo", "1", "true"}).status != 0) leave_out("the right to real-time priority");
  const Target target({"chrt", "--fifo", "1", build_target("workloads.c"), "bursts"});
  const Recording recording = record(target, {"-d", "0.5"});
  CHECK(recording.statistics.stops == 0);
  CHECK(recording.stacks.weight("long_burst") > 0);
}

TEST_CASE("at most one call is cut short in a process and it is reported", "[auto]") {
  const std::string call =
      GENERATE("sendmmsg", "recvmmsg", "low-water", "sendfile", "terminal-read", "terminal-write");
  CAPTURE(call);
  Target target({build_target("safety/partial_calls.c"), call, "3"});
  // Both engines stop threads in wall mode. At a slow rate no thread is watched first.
  const Recording recording =
      record(target, Words{"-d", "0.5", "--mode", "wall", "--rate", GENERATE("200us", "6ms")});
  const int cut = count_of(target, "cut");
  INFO(recording.result.err);
  CHECK(recording.stacks.weight("is_whole") > 0);
  CHECK(cut <= 1);
  CHECK(std::cmp_less_equal(cut, recording.statistics.shortened_calls));
}

TEST_CASE("each call that a forced stop cuts short is counted") {
  const std::string call =
      GENERATE("sendmmsg", "recvmmsg", "low-water", "sendfile", "terminal-read", "terminal-write");
  CAPTURE(call);
  Target target({build_target("safety/partial_calls.c"), call});
  const Recording recording = record(target, Words{"-d", "0.4", "--force-stops"} + hasty);
  const int cut = count_of(target, "cut");
  CHECK(cut > 0);
  CHECK(std::cmp_less_equal(cut, recording.statistics.shortened_calls));
  CHECK_HAS(recording.result.err, "may have truncated a system call");
}

TEST_CASE("a write to standard error that a stop cuts short is finished") {
  Target target(
      {build_target("safety/long_output.c"), GENERATE("write", "writev"), GENERATE("pipe", "socket", "terminal")});
  // With --children the reader is stopped too, and must be let go meanwhile.
  const Recording recording =
      record(target, Words{"-d", "0.5", "--force-stops"} + GENERATE(Words(), Words{"--children"}));
  CHECK(recording.statistics.restarted_calls > 0);
  CHECK(recording.statistics.shortened_calls == 0);
  CHECK(json::parse(target.finish()) == json{{"cut", 0}, {"cut_early", 0}, {"damaged", 0}});
}

TEST_CASE("the writes of a whole pipeline are finished together") {
  const std::string pipeline =
      "dd if=/dev/zero bs=1M count=300 | dd bs=1M iflag=fullblock | dd bs=1M iflag=fullblock | wc -c";
  const Recording recording =
      Recorder("run", Words{"--force-stops"} + hasty + Words{"--", "sh", "-c", pipeline}).finish();
  CHECK(recording.result.out == "314572800\n");
  CHECK(recording.statistics.restarted_calls > 0);
  CHECK(recording.statistics.shortened_calls == 0);
}

TEST_CASE("a write whose reader stalls gets a true count and is reported") {
  Target target({build_target("safety/long_output.c"), GENERATE("write", "writev"),
                 GENERATE("pipe", "socket", "terminal"), "slow"});
  CHECK_HAS(record(target, Words{"--force-stops"} + hasty).result.err, "may have truncated a system call");
  const json report = json::parse(target.finish());
  CHECK(report["cut"] > 0);
  CHECK(report["cut_early"] == 0);
  CHECK(report["damaged"] == 0);
}

TEST_CASE("unbuffered Python loses none of a long print", "[auto]") {
  // It works first, so that stops are under way when it prints. They end once it is found in that call.
  // Its frames are too many for BPF.
  const std::string script =
      "import sys, time\nsys.setrecursionlimit(2000)\n"
      "def work(depth):\n if depth: return work(depth - 1)\n"
      " while time.process_time() < 0.3: sum(range(200_000))\n"
      " for round in range(20):\n  sum(range(200_000))\n  print('x' * 2_000_000)\n"
      "work(1800)";
  wait_until("a stop has come inside a print", [&] {
    const Recording recording =
        Recorder("run", {"--", "sh", "-c", "\"$0\" -u -c \"$1\" | wc -c", program_of("python-3.11"), script})
            .finish();
    REQUIRE(recording.result.out == "40000020\n");
    CHECK(recording.stacks.weight("<module>") > 0);
    return recording.statistics.restarted_calls > 0;
  });
}

TEST_CASE("a worker of io_uring is not stopped even by force") {
  const std::string program = build_target("safety/ring_reads.c");
  if (run({program, "probe"}).status != 0) leave_out("io_uring");
  Target target({program});
  const Result result = record(target, Words{"-d", "0.4", "--force-stops"} + hasty).result;
  CHECK_HAS(result.err, "it is a worker of the kernel");
  for (int round = 0; round < 5; ++round) output_of({sampler_program(), "dump", "--force-stops", target.pid()});
  CHECK(count_of(target, "cut") == 0);
}

TEST_CASE("reads that can be repeated or that are short anyway do not end the stops") {
  const std::string call = GENERATE("readv", "preadv", "plain-read");
  CAPTURE(call);
  Target target({build_target("safety/partial_calls.c"), call});
  const Recording recording = record(target, Words{"-d", "0.4", "--thread", "caller"} + hasty);
  CHECK(recording.statistics.stops > 0);
  CHECK(recording.statistics.shortened_calls == 0);
  CHECK(recording.statistics.event_samples == 0);
  CHECK(count_of(target, "cut") == 0);
}

TEST_CASE("events take a dump and sample a new process without cutting a call") {
  require_perf();
  Target target({build_target("safety/partial_calls.c"), "sendmmsg"});
  for (int round = 0; round < 10; ++round)
    CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "is_whole");
  CHECK(count_of(target, "cut") == 0);
  const Recording recording = Recorder("run", {"--engine", "auto", "--", "timeout", "--foreground", "-s", "USR2",
                                               "0.3", build_target("safety/partial_calls.c"), "sendmmsg"})
                                  .finish(124);
  CHECK(recording.statistics.stops == 0);
  CHECK_HAS(recording.result.out, "\"cut\": 0");
}

TEST_CASE("a target that crashes while it is recorded leaves its whole core", "[auto]") {
  if (read_file("/proc/sys/kernel/core_pattern") != "core\n") leave_out("core files in the current folder");
  const Scratch folder;
  Child target({"prlimit", "--core=unlimited", build_target("stack_pool.c")}, {folder.path()});
  wait_until("it is ready", [&] { return target.out() == "ready\n"; });
  Recorder recorder("attach", {target.pid(), "--mode", "wall", "--force-stops"});
  recorder.wait_until_recording();
  target.wait_for_work(0.1);
  target.signal(SIGABRT);
  CHECK(target.wait().status == 128 + SIGABRT);
  recorder.finish();
  CHECK(std::filesystem::file_size(folder / folder.names().at(0)) > 64U << 20);
}

TEST_CASE("memory that the target serves itself is not touched", "[auto]") {
  require_root();
  Target target(
      {build_target("safety/served_memory.c"), GENERATE("private", "shared"), GENERATE("busy", "asleep")});
  CHECK_HAS(output_of(without_events() + Words{"dump", target.pid()}), " serve ");
  CHECK(record(target, {"-d", "0.2", "--mode", "wall"}).stacks.weight(to_thread + std::string("serve")) > 100);
  CHECK(count_of(target, "filled") == 0);
}

TEST_CASE("a file system that does not answer keeps no recording or dump from ending") {
  require_root();
  if (!std::filesystem::exists("/dev/fuse")) leave_out("/dev/fuse");
  const Scratch folder;
  const Target target({build_target("safety/silent_files.c"), folder.path()});
  const bool has_duration = GENERATE(false, true);
  Recorder recorder("attach", Words{target.pid()} + (has_duration ? Words{"-d", "3"} : Words()));
  recorder.wait_until_recording();
  target.wait_for_work(0.3);
  target.signal(SIGUSR1);
  wait_until("sampler is stuck", [&] { return recorder.process().waits_in("request_wait_answer"); });
  if (!has_duration) recorder.process().signal(SIGINT);
  const Recording recording = recorder.finish();
  CHECK_HAS(recording.result.err, "could not be read in time");
  CHECK(recording.stacks.total() > 100);
  target.wait_for_work(0.01);

  const Result dump = sampler({"dump", target.pid()});
  CHECK(dump.status == 3);
  CHECK_HAS(dump.err, "could not be read in time");
}

TEST_CASE("a tracer that is stuck in the kernel keeps no recording from ending") {
  require_root();
  const Target target({build_target("split.c")});
  const Scratch folder;
  Child profiler(
      {"unshare", "--mount", sampler_program(), "attach", target.pid(), "--engine", "ptrace", "-o", "-"});
  wait_until("it records", [&] { return profiler.has_thread_named("tracer"); });
  target.wait_for_work(0.3);
  // A pipe that nobody opens stands in for a /proc file whose lock the target keeps.
  output_of({"mkfifo", folder / "pipe"});
  output_of({"nsenter", "--mount", "--target", profiler.pid(), "mount", "--bind", folder / "pipe",
             "/proc/" + target.pid() + "/task/" + target.pid() + "/status"});
  wait_until("it is stuck", [&] { return profiler.waits_in("fifo_open"); });
  profiler.signal(SIGINT);
  const Result result = profiler.wait();
  CHECK(result.status == 0);
  CHECK_HAS(result.err, "could not be read in time");
  CHECK(Stacks(result.out).weight("parse") > 50);
  target.wait_for_work(0.01);
}

}  // namespace
}  // namespace sampler::test
