// Interpreters and deep stacks with no stop, and what happens where that cannot be.
#include <linux/bpf.h>
#include <re2/re2.h>
#include <sys/syscall.h>

#include "tests/e2e/runtimes/language_recording.h"
#include "tests/e2e/services/account.h"

namespace sampler::test {
namespace {

const Words by_auto = {"--engine", "auto"};

// As text, which an ordinary user can read too.
Words deep_python(const Words& arguments) {
  return Words{"/usr/bin/python3", "-c", read_file(source_path("targets/managed/deep.py"))} + arguments;
}

TEST_CASE("each interpreter has its frames with no stop under the perf engine") {
  require_bpf();
  const std::string runtime = each_of({"node", "python", "ruby", "php"});
  const Target target(shop_target(runtime, "split"));
  const Recording recording =
      record_samples(target, 400, {"--engine", "perf", "--thread", "^" + target.pid() + "$"});
  INFO(runtime << recording.result.err << recording.stacks.digest());
  CHECK(recording.statistics.stops == 0);
  CHECK(share_of_seen(recording.stacks, "^[^\\[].*" + calls({"main", "repeat"})) >= 0.99);
  CHECK_HAS(recording.result.err, "\nBPF ");
}

TEST_CASE("an ordinary user gets an interpreter's frames from stops and is told why") {
  const Account account(false);
  const Target target(account.launcher + deep_python({"20"}));
  const Recording recording = account.record("attach", {target.pid(), "-d", "500ms"});
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.statistics.bpf_samples == 0);
  CHECK(recording.statistics.stops > 0);
  CHECK(share_of_seen(recording.stacks, "(;descend){21};spin") >= 0.99);
  CHECK_HAS(recording.result.err, "No BPF    BPF is not allowed here");
  CHECK_HAS(run(account.launcher + Words{account.profiler, "doctor"}).out, "limited  BPF");
}

TEST_CASE("stops take over from BPF for a chain of frames that is too long for it") {
  require_bpf();
  const Recording recording = record_samples(Target(deep_python({"3000"})), 100, by_auto);
  INFO(recording.result.err);
  CHECK(recording.statistics.stops > 0);
  CHECK_HAS(recording.result.err, "(too deep, over --max-overhead, or a page was out), and stops took over");
  CHECK(recording.complete_share() == 1);
  for (const auto& [stack, weight] : recording.stacks.weights())
    CHECK((stack == "[unsampled]" || std::ranges::count(split(stack, ';'), "descend") == 3001));
}

TEST_CASE("the perf engine tells of frames that BPF could not copy") {
  require_bpf();
  const Recording recording = record_samples(Target(deep_python({"3000"})), 300, {"--engine", "perf"});
  CHECK(recording.statistics.stops == 0);
  CHECK_HAS(recording.result.err, "and those frames are missing");
  CHECK_HAS(recording.result.err, "most stacks lack their Python frames");
}

TEST_CASE("the summary tells of events that come less often than was asked") {
  require_bpf();
  const Recording recording =
      record_samples(Target(deep_python({"5"})), 50, {"--engine", "perf", "--max-overhead", "0.2%"});
  CHECK_HAS(recording.result.err, "perf events came every 5 ms");
}

TEST_CASE("brief Python threads have their frames from BPF with the GIL and without") {
  require_bpf();
  const Recording recording = record_samples(Target(deep_python({"5", "threads"})), 600, by_auto);
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(share_of_seen(recording.stacks, "Thread.run(;descend){6};spin") > 0.8);
  CHECK(recording.statistics.bpf_samples > 0.8 * static_cast<double>(recording.statistics.samples));
}

TEST_CASE("BPF serves an interpreter that a script starts in a pid namespace") {
  require_bpf();
  Account account;
  const Words in_namespace = {"unshare", "--pid", "--fork", "--mount-proc", "--kill-child"};
  const bool is_sampler_inside = GENERATE(true, false);
  if (is_sampler_inside) account.launcher = in_namespace;
  const Words script = Words{"sh", "-c", R"("$@"; true)", "sh"} + deep_python({"20", "once"});
  const Recording recording =
      account.record("run", Words{"--"} + (is_sampler_inside ? Words() : in_namespace) + script);
  INFO(recording.result.err << recording.stacks.digest());
  CHECK(recording.stacks.share("(;descend){21};spin") > 0.8);
  // Whoever runs the tests in a container is in a namespace already, and the other lies below that.
  if (is_sampler_inside || std::filesystem::read_symlink("/proc/self/ns/pid") == "pid:[4026531836]")
    CHECK(recording.statistics.bpf_samples > 0.8 * static_cast<double>(recording.statistics.samples));
}

TEST_CASE("a pid namespace that BPF cannot follow into is named as the cause of stops") {
  require_bpf();
  Account account;
  account.launcher = {"unshare", "--pid", "--fork", "--mount-proc", "--kill-child"};
  const Recording recording = account.record("run", Words{"--"} + account.launcher + deep_python({"20", "once"}));
  CHECK(recording.stacks.share("(;descend){21};spin") > 0.8);
  CHECK_HAS(recording.result.err, "No BPF    BPF cannot follow threads");
}

TEST_CASE("a stack of up to 256 KB needs no stop") {
  require_bpf();
  const Recording recording =
      record_samples(Target({build_target("stacks.c"), "recursion", "10000"}), 400, by_auto);
  INFO(recording.result.err);
  CHECK(recording.statistics.bpf_samples > 4 * recording.statistics.stops);
  CHECK(recording.complete_share() == 1);
  CHECK(std::ranges::count(split(recording.stacks.heaviest(), ';'), "recurse") == 10'000);
}

// Those of the program and the maps that it has open, with the command that finds each by its id.
std::vector<std::pair<bpf_cmd, std::uint32_t>> bpf_objects_of(const Child& profiler) {
  std::vector<std::pair<bpf_cmd, std::uint32_t>> objects;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/" + profiler.pid() + "/fdinfo")) {
    std::string kind;
    if (std::uint32_t id = 0; RE2::PartialMatch(read_file(entry.path()), R"((prog|map)_id:\s*(\d+))", &kind, &id))
      objects.emplace_back(kind == "prog" ? BPF_PROG_GET_FD_BY_ID : BPF_MAP_GET_FD_BY_ID, id);
  }
  return objects;
}

bool is_in_kernel(const std::pair<bpf_cmd, std::uint32_t>& object) {
  bpf_attr wanted;
  std::memset(&wanted, 0, sizeof wanted);
  wanted.start_id = object.second;
  return static_cast<bool>(
      attach::UniqueFd(static_cast<int>(::syscall(SYS_bpf, object.first, &wanted, sizeof wanted))));
}

TEST_CASE("nothing of BPF stays in the kernel when the profiler is killed") {
  require_bpf();
  const Target target(deep_python({"5", "threads"}));
  Recorder recorder("attach", by_auto + Words{target.pid()});
  recorder.wait_until_recording();
  target.wait_for_work(0.3);
  const auto objects = bpf_objects_of(recorder.process());
  REQUIRE(std::ranges::count(objects, BPF_PROG_GET_FD_BY_ID, &std::pair<bpf_cmd, std::uint32_t>::first) == 1);
  CHECK(std::ranges::all_of(objects, is_in_kernel));
  recorder.process().signal(SIGKILL);
  wait_until("the kernel has freed them", [&] { return std::ranges::none_of(objects, is_in_kernel); });
  target.wait_for_work(0.05);
}

TEST_CASE("no BPF program is loaded for a native program with a shallow stack") {
  require_bpf();
  const Target target({build_target("split.c")});
  Recorder recorder("attach", by_auto + Words{target.pid()});
  recorder.wait_until_recording();
  target.wait_for_work(0.2);
  CHECK(bpf_objects_of(recorder.process()).empty());
}

}  // namespace
}  // namespace sampler::test
