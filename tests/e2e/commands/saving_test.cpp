#include <sys/syscall.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

TEST_CASE("the profile is saved with its names when the target exits", "[auto]") {
  const Scratch folder;
  std::filesystem::copy(build_target("split.c"), folder / "split");
  Target target({folder / "split"});
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  target.wait_for_work(0.3);
  std::filesystem::remove(folder / "split");
  target.signal(SIGKILL);

  const Recording recording = recorder.finish();
  CHECK(recording.statistics.ended_by == "exit");
  CHECK(recording.stacks.weight(";parse$") > 0);
  CHECK(target.wait().status == 128 + SIGKILL);
}

TEST_CASE("a recording ends with a target that is killed while it is held") {
  const Target target({build_target("stacks.c"), "recursion", "50000"});
  Recorder recorder("attach", {target.pid(), "--max-overhead", "100%"});
  recorder.wait_until_recording();
  target.wait_for_work(0.02);
  Child& profiler = recorder.process();
  wait_until("the profiler is stopped as it copies the stack", [&] {
    profiler.signal(SIGSTOP);
    wait_until("it stops", [&] { return profiler.states().find_first_not_of('T') == std::string::npos; });
    if (target.states() == "t" && profiler.is_in_call(SYS_pread64)) return true;
    profiler.signal(SIGCONT);
    return false;
  });
  target.signal(SIGKILL);
  wait_until("the target is dead", [&] { return target.states() == "Z"; });
  profiler.signal(SIGCONT);
  wait_until("the profiler exits", [&] { return profiler.states() == "Z"; });
  CHECK(recorder.finish().statistics.ended_by == "exit");
}

TEST_CASE("run passes the status of its command on and saves the profile", "[auto]") {
  const std::string work = build_target("split.c") + " 0.3; ";
  const auto [ending, status] =
      GENERATE(std::pair("exit 0", 0), std::pair("exit 7", 7), std::pair("kill -ABRT $$", 128 + SIGABRT));
  const Recording recording =
      Recorder("run", {"--processes", "--", "sh", "-c", "ulimit -c 0; " + work + ending}).finish(status);
  CHECK(recording.stacks.weight("^split;_start;.*;parse$") > 0);
  CHECK(recording.result.out == "ready\n");
}

TEST_CASE("run keeps the status of a command that ends at once") {
  for (int round = 0; round < 30; ++round)
    Recorder("run", {"--rate", "50us", "--", "sh", "-c", "exit 9"}).finish(9);
}

TEST_CASE("run follows exec and leaves children out on request", "[auto]") {
  const std::string work = build_target("split.c") + " 0.3";
  CHECK(Recorder("run", {"--no-children", "--", "sh", "-c", work + "; true"}).finish().stacks.weight("parse") == 0);
  CHECK(Recorder("run", {"--no-children", "--", "sh", "-c", "exec " + work}).finish().stacks.weight(";parse$") > 0);
}

TEST_CASE("run passes arguments and stdin through unchanged") {
  const Result result =
      run({"sh", "-c", R"(echo fed | "$0" run -q -- sh -c 'cat; printf "<%s>" "$@"' sh '[a,b]' '' -- -o)",
           sampler_program()});
  CHECK(result.out == "fed\n<[a,b]><><--><-o>");
  CHECK(result.err.empty());
  CHECK(sampler({"run", "-q", "echo", "-d", "--", "x"}).out == "-d -- x\n");
}

TEST_CASE("the command runs on after the duration") {
  const Recording recording =
      Recorder("run", {"-d", "0.2", "--", "sh", "-c", "sleep 1; echo late; exit 5"}).finish(5);
  CHECK(recording.result.out == "late\n");
  CHECK(recording.statistics.ended_by == "duration");
}

TEST_CASE("run passes TERM on and saves") {
  Recorder recorder("run", {"--", build_target("split.c")});
  wait_until("the command is ready", [&] { return recorder.process().out() == "ready\n"; });
  recorder.process().signal(SIGTERM);
  recorder.finish(128 + SIGTERM);
}

TEST_CASE("the flag --delay leaves the start out") {
  const std::string script = build_target("split.c") + " 0.2; sleep 2";
  CHECK(Recorder("run", {"--delay", "1.5", "--", "sh", "-c", script}).finish().stacks.weight("parse") == 0);
}

TEST_CASE("the default files never overwrite an earlier recording") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const std::string stem = "sampler-" + target.pid();
  const Words command = {"attach", target.pid(), "-d", "0.1"};
  const Result first = sampler(command, {folder.path()});
  CHECK(first.out.empty());
  CHECK_HAS(first.err, stem + ".folded");
  const std::string stored = read_file(folder / (stem + ".pb.gz"));
  CHECK(sampler(command, {folder.path()}).status == 0);
  CHECK(folder.names() == Words{stem + "-2.folded", stem + "-2.pb.gz", stem + ".folded", stem + ".pb.gz"});
  CHECK(read_file(folder / (stem + ".pb.gz")) == stored);
}

TEST_CASE("an output that cannot be written is refused before anything starts") {
  const Scratch folder;
  const std::string flag = GENERATE("-o", "--stats");
  const Result attached =
      sampler({"attach", std::to_string(::getpid()), flag, "absent/out.folded"}, {folder.path()});
  CHECK(attached.status == 3);
  CHECK_HAS(attached.err, "absent/out.folded");
  CHECK(sampler({"run", flag, "absent/out.folded", "--", "touch", "started"}, {folder.path()}).status == 125);
  CHECK(folder.names().empty());
}

TEST_CASE("a profile whose folder has gone is kept elsewhere") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  std::filesystem::create_directory(folder / "going");
  Child profiler({sampler_program(), "attach", target.pid(), "-o", "going/out.pb.gz"}, {folder.path()});
  wait_until("it has sampled", [&] { return profiler.states().size() >= 3 && profiler.timeslices() > 200; });
  std::filesystem::remove(folder / "going");
  profiler.signal(SIGINT);

  const Result result = profiler.wait();
  const std::string kept = "sampler-" + target.pid() + ".pb.gz";
  CHECK(result.status == 3);
  CHECK_HAS(result.err, "saved as " + folder / kept);
  CHECK(!output::read_pprof(read_file(folder / kept)).stacks.empty());
}

TEST_CASE("a signal ends the wait for a pipe that nothing reads and the profile is kept") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  output_of({"mkfifo", folder / "pipe"});
  Child profiler({sampler_program(), "attach", target.pid(), "-d", "0.1", "-o", "pipe", "-o", "first.folded"},
                 {folder.path()});
  wait_until("the file is written", [&] { return std::filesystem::exists(folder / "first.folded"); });
  wait_until("it gives up", [&] { return profiler.signal(SIGTERM), ::usleep(300'000), profiler.states() == "Z"; });
  const Result result = profiler.wait();
  CHECK(result.status == 3);
  CHECK_HAS(result.err, "nothing reads it\n  the profile was saved as");
}

TEST_CASE("run says so if children outlive the command") {
  const std::string script = build_target("split.c") + " 2 & sleep 0.3";
  CHECK_HAS(Recorder("run", {"--", "sh", "-c", script}).finish().result.err, "left 1 child process running");
}

TEST_CASE("the flag --stats has the summary as JSON") {
  const Target target({build_target("split.c")});
  const Scratch folder;
  const Result result =
      sampler({"attach", target.pid(), "-d", "1", "-q", "--engine", "ptrace", "-o", "-", "--stats", "stats.json"},
              {folder.path()});
  CHECK(Stacks(result.out).weight(";parse$") > 0);
  CHECK(result.err.find("Samples") == std::string::npos);
  const auto stats = nlohmann::json::parse(read_file(folder / "stats.json"));
  for (const char* field :
       {"samples", "complete_stacks", "threads", "duration_s", "stop_us_p50", "stop_us_p99", "profiler_cpu_s"}) {
    CAPTURE(field);
    CHECK(stats.at(field).get<double>() > 0);
  }
  for (const char* field : {"unnamed_frames", "missed_ticks", "restarted_calls", "shortened_calls"})
    CHECK(stats.at(field).is_number_unsigned());
  CHECK(stats.at("engine") == "ptrace");
  CHECK(stats.at("hottest").at(0).at("name") == "parse");
}

TEST_CASE("go tool pprof reads the stored profile with the same totals") {
  require_program("go", "golang-go");
  const Recording recording = record_samples(Target({build_target("chain.c")}), 300);
  const Scratch folder;
  write_text(folder / "stored.pb.gz", output::write_pprof(recording.profile));
  const auto pprof = [&](const Words& flags) {
    return output_of(Words{"go", "tool", "pprof"} + flags + Words{folder / "stored.pb.gz"});
  };
  std::chrono::nanoseconds time{};
  for (const output::Stack& stack : recording.profile.stacks) time += std::chrono::nanoseconds(stack.weight);

  CHECK_HAS(pprof({"-top", "-sample_index=samples"}),
            "of " + std::to_string(recording.statistics.samples) + " total");
  const std::string top = pprof({"-top", "-unit=ns"});
  CHECK_HAS(top, "of " + std::to_string(time.count()) + "ns total");
  CHECK_HAS(top, "File: chain");
  CHECK_HAS(top, "inlined (inline)");
  CHECK_HAS(pprof({"-tags"}), "thread:");
  CHECK_HAS(pprof({"-list", "leaf"}), "SPIN(1000000)");
}

}  // namespace
}  // namespace sampler::test
