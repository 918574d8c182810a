#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/e2e/cgroups.h"
#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("no thread of the profiler has more weight than the target and it is the first to go for memory",
          "[auto]") {
  const Target target({build_target("split.c")});
  Recorder recorder("attach", {target.pid()});
  recorder.wait_until_recording();
  const std::string folder = "/proc/" + recorder.process().pid();
  for (const fs::directory_entry& thread : fs::directory_iterator(folder + "/task"))
    CHECK(::getpriority(PRIO_PROCESS, std::stoi(thread.path().filename())) >=
          ::getpriority(PRIO_PROCESS, target.id()));
  CHECK(read_file(folder + "/oom_score_adj") == "1000\n");
}

TEST_CASE("where sessions share out the CPU a command keeps its own share") {
  const std::string groups = read_file("/proc/self/cgroup");
  const bool is_in_root_group = groups.find(":cpu:/\n") != std::string::npos ||
                                (groups == "0::/\n" && !fs::exists("/sys/fs/cgroup/cpu.weight"));
  if (read_file("/proc/sys/kernel/sched_autogroup_enabled") != "1\n" || !is_in_root_group)
    leave_out("a machine that shares out CPU time by session");
  require_root();
  const Scratch folder;
  Child profiler({sampler_program(), "run", "-o", "out.folded", "--", build_target("split.c"), "1000"},
                 {folder.path()});
  wait_until("it records", [&] { return profiler.has_thread_named("tracer"); });
  const Words children = profiler.children();
  REQUIRE(children.size() == 2);
  const auto is_in_our_session = [](const std::string& id) { return ::getsid(std::stoi(id)) == ::getsid(0); };
  for (const std::string& id : children)
    CHECK(is_in_our_session(id) == (read_file("/proc/" + id + "/comm") == "split\n"));
  profiler.signal(SIGUSR1);
  wait_until("it has saved", [&] { return fs::exists(folder / "out.folded"); });
  profiler.signal(SIGTERM);
  CHECK(profiler.wait().status == 128 + SIGTERM);
}

TEST_CASE("in one cgroup with its command the profiler records it and passes on its status") {
  require_root();
  const QuotaGroup group(1000);
  const Result result = run(group.launcher() + Words{sampler_program(), "run", "-o", "out.folded", "--", "sh", "-c",
                                                     R"("$0" 0.3; exit 7)", build_target("split.c")});
  CHECK(result.status == 7);
  CHECK_HAS(result.err, "parse");
}

TEST_CASE("stops keep clear of the end of the profiler's CPU quota") {
  require_root();
  const Target target({build_target("split.c")});
  const QuotaGroup group(20);
  const Result result =
      run(group.launcher() + Words{sampler_program(), "attach", target.pid(), "--engine", "ptrace", "--rate",
                                   "50us", "--max-overhead", "100%", "--no-symbols", "-d", "3", "-o", "-"});
  CHECK_HAS(result.err, "CPU quota");
  CHECK(Stacks(result.out).total() > 0);
  // It would use up every period. Starting and ending hold no thread, and may do so.
  CHECK(group.counter("nr_throttled") * 3 < group.counter("nr_periods"));
}

TEST_CASE("goroutines' stacks are copied without the heap above them", "[auto]") {
  require_program("go", "golang-go");
  const Target target({build("targets/go/readers.go", {"go", "build"})});
  wait_until("all wait", [&] {
    return std::ranges::count(target.states(), 'S') > 300 && target.states().find('R') == std::string::npos;
  });
  const Result dump = sampler({"dump", target.pid()});
  CHECK_HAS(dump.out, "main.waitForInput");
  CHECK(dump.peak_megabytes < 100);
  const Recording recording = record(target, {"-d", "1", "--mode", "wall"});
  CHECK(recording.result.peak_megabytes < 100);
  CHECK(recording.stacks.share("^runtime.goexit;.*main.waitForInput") > 0.95);
}

TEST_CASE("copies of stacks in a pool start small and grow until each is whole", "[auto]") {
  const Target target({build_target("stack_pool.c")});
  wait_until("all wait", [&] { return std::ranges::count(target.states(), 'S') == 302; });
  const Result dump = sampler({"dump", "--json", target.pid()});
  CHECK(dump.peak_megabytes < 100);
  const nlohmann::json threads = nlohmann::json::parse(dump.out).at("threads");
  CHECK(std::ranges::count_if(threads, [](const auto& thread) { return thread.at("complete") == true; }) == 303);

  const Recording wall = record(target, {"-d", "2", "--mode", "wall"});
  INFO(wall.stacks.digest());
  CHECK(wall.result.peak_megabytes < 100);
  for (const char* leaf : {"spin_here", "sleep_here"})
    CHECK(wall.stacks.weight(fmt::format("{}deep;(descend;){{16}}{}", to_thread, leaf)) > 1000);
}

TEST_CASE("the rings of many busy threads stay within their budget") {
  require_root();
  require_perf();
  const Target target({"nice", "-n", "19", build_target("workloads.c"), "spinners", "260"});
  // In cpu mode they would share a ring for each CPU.
  Recorder recorder("attach", {target.pid(), "--engine", "perf", "--mode", "wall"});
  const auto ring_sizes = [&] {
    std::vector<std::uint64_t> sizes;
    for (const std::string& line : split(read_file("/proc/" + recorder.process().pid() + "/maps"), '\n')) {
      if (line.ends_with("[perf_event]"))
        sizes.push_back(std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16));
    }
    return sizes;
  };
  wait_until("the budget is spent", [&] { return ring_sizes().size() >= 242; });
  target.wait_for_work(0.1);
  std::uint64_t bytes = 0;
  for (const std::uint64_t size : ring_sizes()) bytes += size - static_cast<std::uint64_t>(::getpagesize());
  CHECK(bytes <= 64U << 20);
  recorder.process().signal(SIGINT);
  CHECK_HAS(recorder.finish().result.err, "some threads got no perf event");
}

TEST_CASE("the children of a stranger that gets a child's id are not recorded", "[auto]") {
  require_root();
  const Target container(
      {"unshare", "--pid", "--mount-proc", "--kill-child", build_target("safety/reused_child.c")});
  const std::string first = container.children().at(0);
  const Scratch folder;
  // nsenter would be suspended with its child, so it does not fork.
  Child launcher({"nsenter", "--target", first, "--mount", "--pid", "--no-fork", "sh", "-c", R"("$@"; true)", "sh",
                  sampler_program(), "attach", "2", "--children", "--engine", engine_under_test(), "-o",
                  folder / "out.folded"});
  wait_until("sampler has started", [&] { return !launcher.children().empty(); });
  const int profiler = std::stoi(launcher.children().at(0));
  const auto timeslices = [&] {
    long sum = 0;
    for (const fs::directory_entry& thread : fs::directory_iterator(fmt::format("/proc/{}/task", profiler)))
      sum += std::stol(split(read_file(thread.path() / "schedstat"), ' ').at(2));
    return sum;
  };
  wait_until("it has found the child", [&] { return timeslices() > 200; });
  ::kill(profiler, SIGSTOP);
  ::kill(std::stoi(first), SIGUSR1);
  wait_until("the id is reused", [&] { return container.out().ends_with("reused\n"); });
  const long before = timeslices();
  ::kill(profiler, SIGCONT);
  wait_until("it has looked again", [&] { return timeslices() > before + 200; });
  ::kill(profiler, SIGINT);
  launcher.wait();
  const Stacks stacks(read_file(folder / "out.folded"));
  CHECK(stacks.weight("work_of_family") > 0);
  CHECK(stacks.weight("work_of_stranger") == 0);
}

}  // namespace
}  // namespace sampler::test
