// The kernel's share of the time, and the wait for a core.
#include <sched.h>

#include <list>

#include "tests/e2e/cgroups.h"
#include "tests/e2e/services/account.h"

namespace sampler::test {
namespace {

// In hundredths of a second.
std::pair<double, double> user_and_system_time(const Child& process) {
  const std::string stat = read_file("/proc/" + process.pid() + "/stat");
  const Words fields = split(stat.substr(stat.rfind(')')), ' ');
  return {std::stod(fields.at(12)), std::stod(fields.at(13))};
}

double share_in_kernel(const Recording& recording, const std::string& function) {
  const output::Profile& profile = recording.profile;
  double all = 0;
  double in_kernel = 0;
  for (const output::Stack& stack : profile.stacks) {
    if (profile.functions[profile.locations[stack.locations.front()].lines.front().function].name != function)
      continue;
    all += static_cast<double>(stack.weight);
    if (profile.label_sets[stack.labels].contains("cpu_mode")) in_kernel += static_cast<double>(stack.weight);
  }
  return in_kernel / all;
}

TEST_CASE("page faults are the kernel's time for any user and any engine") {
  const Account account(GENERATE(true, false));
  const std::string engine = GENERATE("auto", "ptrace", "perf");
  const Target target(account.serve({"faults"}));
  const auto [user_before, system_before] = user_and_system_time(target);
  const Recording recording = account.record("attach", {target.pid(), "-d", "2", "--engine", engine});
  const auto [user, system] = user_and_system_time(target);
  const double counted = (system - system_before) / (user - user_before + system - system_before);
  const output::Statistics& statistics = recording.statistics;
  INFO(engine << recording.result.err);
  CHECK(counted > 0.7);
  CHECK_NEAR(account.share_of("kind", "kernel"), counted, 0.08);
  CHECK_NEAR(statistics.system_s / statistics.sampled_s, counted, 0.08);
  CHECK_NEAR(statistics.user_s + statistics.system_s, statistics.sampled_s, 0.001);
  CHECK_HAS(recording.result.err, "% kernel");
  if (engine != "perf" || account.launcher.empty()) CHECK(recording.stacks.share(";touch$") > 0.5);
}

TEST_CASE("the kernel's time goes to the function that caused it", "[auto]") {
  const Recording recording = record_samples(Target({build_target("service.c"), "mixed"}), 2000);
  INFO(recording.stacks.digest());
  CHECK(share_in_kernel(recording, "touch") > 0.6);
  CHECK(share_in_kernel(recording, "compute") < 0.15);
}

TEST_CASE("the flag --kernel adds the kernel's frames or says what would allow it") {
  const Account account(GENERATE(true, false));
  const Target target(account.serve({"faults"}));
  const Recording recording = account.record("attach", {target.pid(), "-d", "1", "--kernel"});
  INFO(recording.result.err << recording.stacks.digest());
  if (account.launcher.empty()) {
    CHECK(recording.stacks.share(";main;(fault;)?touch;.*;handle_mm_fault") > 0.25);
    CHECK(recording.stacks.share("hrtimer_interrupt;.*perf_") == 0);
    CHECK(recording.warnings().empty());
  } else {
    CHECK(recording.stacks.share(R"(;touch;\[kernel\]$)") > 0.4);
    CHECK_HAS(recording.result.err, "--kernel added no functions");
    CHECK_HAS(recording.result.err, "sudo sampler");
  }
}

TEST_CASE("four spinners on one core are queued for three quarters of the time") {
  const Account account(GENERATE(true, false));
  const Words on_one_core = {"taskset", "-c", std::to_string(::sched_getcpu())};
  std::list<Target> spinners;
  Words ids;
  while (spinners.size() < 4) ids.push_back(spinners.emplace_back(on_one_core + account.serve({"spin"})).pid());
  const auto used = [&] {
    double seconds = 0;
    for (const Target& spinner : spinners) seconds += spinner.cpu_seconds();
    return seconds;
  };
  for (const char* engine : {"auto", "perf"}) {
    const double before = used();
    const auto start = std::chrono::steady_clock::now();
    const Recording recording =
        account.record("attach", ids + Words{"-d", "1.5", "--mode", "wall", "--engine", engine});
    // A quarter, unless the machine has other work for that core.
    const double running =
        (used() - before) / 4 / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    INFO(engine << recording.result.err);
    CHECK_NEAR(account.share_of("state", "running"), running, 0.06);
    CHECK_NEAR(account.share_of("state", "queued"), 1 - running, 0.06);
    CHECK_NEAR(recording.statistics.queued_s / 6, 1 - running, 0.08);
    CHECK(recording.stacks.share(";compute$") > 0.95);
  }
  const Recording of_cpu = account.record("attach", ids + Words{"-d", "1"});
  CHECK(of_cpu.statistics.queued_s > 2.5);
  CHECK_HAS(of_cpu.result.err, "waiting for a core");
}

TEST_CASE("on a crowded machine stops give a thread no more running or kernel time than it had") {
  const Account account;
  std::list<Target> pairs;
  Words ids;
  while (std::ssize(pairs) < 4 * ::sysconf(_SC_NPROCESSORS_ONLN))
    ids.push_back(pairs.emplace_back(account.serve({"converse", "100000"})).pid());
  const auto times = [&] {
    std::pair<double, double> sum;
    for (const Target& pair : pairs)
      sum = {sum.first + pair.cpu_seconds(), sum.second + user_and_system_time(pair).second / 100};
    return sum;
  };
  const auto [before, system_before] = times();
  const Recording of_cpu = account.record("attach", ids + Words{"-d", "4", "--engine", "ptrace"});
  const auto [between, system] = times();
  INFO(of_cpu.result.err);
  CHECK(of_cpu.stacks.share(";answer;") < (system - system_before) / (between - before) + 0.15);

  const Recording of_wall = account.record("attach", ids + Words{"-d", "2", "--mode", "wall", "--rate", "20ms"});
  INFO(of_wall.result.err);
  CHECK(of_wall.statistics.user_s + of_wall.statistics.system_s <
        1.1 * (times().first - between) + of_wall.statistics.held_s + 0.1);
}

TEST_CASE("a throttled target is queued and the summary names its quota") {
  const Account account;
  const QuotaGroup group(10);
  const Target spinner(group.launcher() + account.serve({"spin"}));
  const Target napper(group.launcher() + account.serve({"naps"}));
  const Recording recording = account.record("attach", {spinner.pid(), "-d", "2", "--mode", "wall"});
  INFO(recording.result.err);
  CHECK(account.share_of("state", "queued") > 0.8);
  CHECK(recording.statistics.throttled_s > 1);
  CHECK_HAS(recording.result.err, group.name() + " used up its quota of 0.1 cores");

  // It looks asleep until it gets a core.
  const Recording of_naps = account.record("attach", {napper.pid(), "-d", "2", "--mode", "wall"});
  INFO(of_naps.result.err);
  CHECK_NEAR(account.share_of("state", "queued"), of_naps.statistics.queued_s / 2, 0.15);
}

}  // namespace
}  // namespace sampler::test
