#include <sys/ptrace.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

const Words by_perf = {"--engine", "perf"};
const Words by_default = {"--engine", "auto"};

TEST_CASE("the perf engine stops nothing and works beside a debugger") {
  require_perf();
  const Target target({build_target("split.c")});
  REQUIRE(::ptrace(PTRACE_SEIZE, target.id(), nullptr, nullptr) == 0);
  const Recording recording = record_samples(target, 3000, by_perf);
  CHECK(recording.statistics.engine == "perf");
  CHECK(recording.statistics.stops == 0);
  CHECK(recording.complete_share() == 1);
  CHECK_NEAR(recording.stacks.share("main;serve_request;parse$"), 0.6, 0.05);
}

TEST_CASE("the perf engine marks a stack that is larger than its copy") {
  require_perf();
  const Recording recording = record_samples(Target({build_target("stacks.c"), "recursion", "50000"}), 50, by_perf);
  CHECK(recording.statistics.stops == 0);
  CHECK(recording.statistics.complete_stacks == 0);
  CHECK(recording.stacks.share("^\\[incomplete\\];recurse;") > 0.8);
}

TEST_CASE("the perf engine gives every thread the whole duration in wall mode") {
  require_perf();
  const Target target({build_target("workloads.c"), "sleepers", "3"});
  const Recording recording = record(target, by_perf + Words{"-d", "1", "--mode", "wall"});
  INFO(recording.stacks.digest());
  CHECK(recording.statistics.stops == 0);
  CHECK_NEAR(recording.stacks.total(), 4000, 100);
  CHECK(recording.stacks.weight(";spinner$") > 700);
}

TEST_CASE("records that the kernel had no room for are counted and their time is kept") {
  require_perf();
  const Target target({build_target("split.c")});
  Recorder recorder("attach", by_perf + Words{target.pid()});

  wait_until("it samples", [&] { return recorder.process().timeslices() > 50; });
  recorder.process().signal(SIGSTOP);
  target.wait_for_work(0.3);
  recorder.process().signal(SIGCONT);
  target.wait_for_work(0.3);
  recorder.process().signal(SIGINT);
  const output::Statistics statistics = recorder.finish().statistics;
  CHECK(statistics.lost_records > 100);
  CHECK(statistics.unsampled_s > 0.2);
}

TEST_CASE("by default events sample a small stack and stops a large one") {
  require_perf();
  const Recording small = record_samples(Target({build_target("split.c")}), 200, by_default);
  CHECK(small.statistics.engine == "perf");
  CHECK(small.statistics.stops == 0);
  const Recording large = record_samples(Target({build_target("stacks.c"), "recursion", "20000"}), 200, by_default);
  CHECK(large.statistics.engine == "ptrace");
  CHECK(large.complete_share() == 1);
}

TEST_CASE("events cut no long write short and take over from a stop that did") {
  require_perf();
  const std::string engine = GENERATE("auto", "ptrace");
  Target target({build_target("safety/long_writes.c")});
  const Recording recording = record(target, {"-d", "1", "--engine", engine});
  CHECK(nlohmann::json::parse(target.finish())["cut"] <= (engine == "auto" ? 0 : 1));
  CHECK(recording.stacks.share(";main;(.*;)?write") > 0.1);
}

}  // namespace
}  // namespace sampler::test
