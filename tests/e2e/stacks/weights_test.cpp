#include <thread>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

std::string workloads() { return build_target("workloads.c"); }

// The CPU time of a profile against the kernel's own count. The target is stopped outside the recording.
Recording record_all_cpu_time(const Target& target, const std::string& seconds) {
  const auto set_stopped = [&](bool stopped) {
    target.signal(stopped ? SIGSTOP : SIGCONT);
    if (stopped)
      wait_until("it stops", [&] { return target.states().find_first_not_of('T') == std::string::npos; });
  };
  set_stopped(true);
  const double before = target.cpu_seconds();
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  const long ticks = recorder.process().timeslices();
  wait_until("it ticks", [&] { return recorder.process().timeslices() > ticks + 20; });
  set_stopped(false);
  wait_until("it has worked", [&] { return target.cpu_seconds() - before > std::stod(seconds); });
  set_stopped(true);
  recorder.process().signal(SIGINT);
  Recording recording = recorder.finish();
  const double used = target.cpu_seconds() - before;
  CHECK_NEAR(recording.statistics.sampled_s / used, 1, 0.02);
  CHECK_NEAR(recording.stacks.total() / 1000 / used, 1, 0.03);
  return recording;
}

// Keeps every core busy for as long as it lives.
struct Load : Target {
  Load() : Target({workloads(), "spinners", std::to_string(std::thread::hardware_concurrency())}) {}
};

TEST_CASE("a 60/30/10 split is reported within 3 points", "[auto]") {
  const Recording recording = record_samples(Target({build_target("split.c")}), 8000);
  CHECK_NEAR(recording.stacks.share("main;serve_request;parse$"), 0.6, 0.03);
  CHECK_NEAR(recording.stacks.share("main;serve_request;render$"), 0.3, 0.03);
  CHECK_NEAR(recording.stacks.share("main;serve_request;store$"), 0.1, 0.03);
}

TEST_CASE("work that repeats with the tick is seen at every phase", "[auto]") {
  CHECK_NEAR(record_samples(Target({workloads(), "periodic"}), 3000).stacks.share("first_half"), 0.5, 0.07);
}

TEST_CASE("sleepers beside a spinner get no CPU time", "[auto]") {
  const Recording recording = record_all_cpu_time(Target({workloads(), "sleepers", "10"}), "2");
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share(";spinner$") > 0.98);
  // They do wake for the test's own STOP and CONT.
  CHECK(recording.stacks.share("sleep") < 0.005);
}

TEST_CASE("eight spinners share out the CPU time that they used", "[auto]") {
  const Recording recording = record_all_cpu_time(Target({workloads(), "spinners", "8"}), "3");
  INFO(recording.stacks.digest());
  CHECK(recording.stacks.share(";spinner$") > 0.98);
  CHECK(recording.statistics.threads >= 8);
}

TEST_CASE("time in the kernel goes to the call that spent it", "[auto]") {
  const Target target({workloads(), "kernel"});
  const Recording recording = record_all_cpu_time(target, "3");
  CHECK_NEAR(recording.stacks.share("in_kernel"), 0.5, 0.08);
}

TEST_CASE("bursts between sleeps sum to their CPU time", "[auto][long]") {
  std::optional<Load> load;
  if (GENERATE(false, true)) load.emplace();
  Target target({workloads(), "timed"});
  const Recording recording = record_all_cpu_time(target, "1.5");
  INFO(recording.stacks.digest());
  target.signal(SIGCONT);
  CHECK_NEAR(recording.stacks.share(";(long|short)_burst"), std::stod(target.finish()), 0.08);
}

TEST_CASE("bursts between sleeps have the shares that perf gives", "[auto][long]") {
  require_perf();
  const bool loaded = GENERATE(false, true);
  std::optional<Load> load;
  if (loaded) load.emplace();
  // A stop comes too late for the first tens of microseconds after a sleep: see docs/performance.md.
  const Target target({workloads(), engine_under_test() == "ptrace" ? "long-bursts" : "bursts"});
  const Stacks theirs = record_with_perf(target, "8");
  const Stacks ours = record(target, {"-d", "8"}).stacks;
  INFO("loaded: " << loaded << ours.digest() << "\nperf:" << theirs.digest());
  for (const char* function : {"long_burst", "short_burst", "nap"})
    CHECK_NEAR(ours.share(function), theirs.share(function), 0.08);
}

TEST_CASE("the CPU time of threads that come and go is all there", "[auto]") {
  record_all_cpu_time(Target({workloads(), "churn"}), "2");
}

TEST_CASE("wall mode gives each thread the whole duration and says where it waits") {
  const Target target({workloads(), "sleepers", "10"});
  wait_until("they sleep", [&] { return target.states() == "RSSSSSSSSSS"; });
  const Recording recording = record(target, {"-d", "1", "--mode", "wall", "--threads", "--processes"});
  INFO(recording.stacks.digest());
  CHECK(recording.profile.measure.name == "wall");
  CHECK_NEAR(recording.stacks.weight("^workloads;sleeper;.*;sleeper;sleep;"), 10000, 100);
  CHECK_NEAR(recording.stacks.weight("^workloads;workloads;"), 1000, 50);
  CHECK(recording.statistics.threads == 11);
  CHECK(recording.complete_share() == 1);
  CHECK(std::ranges::count_if(recording.profile.label_sets, [](output::Labels labels) {
          return labels["state"] == "sleeping" && labels["wait"] == "clock_nanosleep";
        }) == 10);
}

TEST_CASE("a disk wait that a stop has waited for does not get the time of the next wait") {
  const Scratch folder;
  const Recording recording =
      Recorder("run", {"--mode", "wall", "--", build_target("disk_waits.c"), folder / "data"}).finish();
  INFO(recording.stacks.digest());
  CHECK_NEAR(recording.stacks.weight(";nap;") / std::stod(recording.result.out), 1, 0.2);
}

TEST_CASE("wall mode gives a running thread its time after the last tick too") {
  CHECK_NEAR(record(Target({workloads(), "sleepers"}), {"-d", "0.5", "--rate", "60s", "--mode", "wall"})
                 .statistics.sampled_s,
             0.5, 0.001);
}

TEST_CASE("the flag --thread keeps only the threads that match") {
  const Target target({workloads(), "sleepers", "3"});
  const Words wall = {"-d", "0.2", "--mode", "wall"};
  CHECK(record(target, wall + Words{"--thread", "^sleep"}).statistics.threads == 3);
  CHECK(record(target, wall + Words{"--thread", "^" + target.pid() + "$"}).statistics.threads == 1);
  CHECK_HAS(record(target, wall + Words{"--thread", "absent"}).result.err, "no thread that matches");
}

TEST_CASE("the flag --max-overhead takes fewer samples and keeps their weight") {
  const Target target({build_target("stacks.c"), "recursion", "20000"});
  const double before = target.cpu_seconds();
  const output::Statistics statistics = record(target, {"-d", "2", "--max-overhead", "0.5%"}).statistics;
  CHECK(statistics.spared_stops > statistics.stops);
  // Each stop is paid for by the pause after it, so the last is not.
  CHECK(statistics.held_s - statistics.stop_us_p99 / 1e6 * 1.1 < 0.0051 * 2.1);
  CHECK(statistics.sampled_s > 0.7 * (target.cpu_seconds() - before));
}

}  // namespace
}  // namespace sampler::test
