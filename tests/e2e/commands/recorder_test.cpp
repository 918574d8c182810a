// Every thread of the recorder at work at once. `./dev sanitize` also runs these on builds whose sanitizers make
// any fault an exit status, so they expect no speed.
#include "tests/e2e/recording.h"
#include "tests/support/languages.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

TEST_CASE("threads that come and go are recorded in intervals by each engine") {
  require_perf();
  const Target target({build_target("workloads.c"), "churn", "20"});
  const Scratch folder;
  Child profiler({sampler_program(), "attach", target.pid(), "--every", "100ms", "--keep", "1MB", "-o",
                  folder.path(), "--engine", GENERATE("auto", "ptrace", "perf"), "--mode",
                  GENERATE("cpu", "wall")});
  wait_until("there are three files", [&] { return folder.names().size() >= 3 || profiler.states() == "Z"; });
  profiler.signal(SIGUSR1);
  target.wait_for_work(0.05);
  profiler.signal(SIGINT);
  const Result result = profiler.wait();
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(folder.names().size() >= 4);
}

TEST_CASE("children that come and go are recorded through a suspension") {
  const std::string loop = R"(while [ ! -e "$1" ]; do timeout --foreground 0.05 "$0" > /dev/null; done; true)";
  const Scratch folder;
  const std::string engine = GENERATE("auto", "ptrace");
  const Child target({"sh", "-c", loop, build_target("split.c"), folder / "end"});
  Recorder recorder("attach", {target.pid(), "--children", "--engine", engine});
  recorder.wait_until_recording();
  recorder.process().signal(SIGTSTP);
  wait_until("it is suspended",
             [&] { return recorder.process().states().find_first_not_of('T') == std::string::npos; });
  recorder.process().signal(SIGCONT);
  recorder.wait_until_recording();
  const long before = recorder.process().timeslices();
  wait_until("it has sampled", [&] { return recorder.process().timeslices() > before + 1000; });
  write_text(folder / "end", "");
  CHECK(recorder.finish().stacks.weight("serve_request") > 0);
  CHECK(Recorder("run", {"--engine", engine, "--", build_target("split.c"), "1"}).finish().stacks.weight("parse") >
        0);
}

TEST_CASE("threads that stops can harm are recorded and dumped") {
  const Words command =
      GENERATE(Words{"safety/sandbox.c", "kill", "busy"}, Words{"safety/partial_calls.c", "sendmmsg"},
               Words{"safety/long_output.c", "writev"});
  const Target target(Words{build_target(command[0])} + Words(command.begin() + 1, command.end()));
  const Words flags = GENERATE(Words{"--mode", "wall"}, Words{"--mode", "wall", "--force-stops"});
  CHECK(record(target, flags + Words{"-d", "0.3"}).stacks.total() > 0);
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "#0");
}

TEST_CASE("Go's stacks are recorded across its system stack") {
  require_program("go", "golang-go");
  const Target target(
      {build("targets/go/go_runtime.go", {"env", "CC=cc", "CGO_ENABLED=1", "go", "build"}), "callers"});
  CHECK(
      record_samples(target, 100, {"--engine", GENERATE("auto", "ptrace")}).stacks.weight(";runtime.systemstack;") >
      0);
}

TEST_CASE("each runtime is recorded and dumped") {
  const std::string runtime = GENERATE("dotnet-8", "mono", "java-17", "node", "python-3.11", "ruby-3.1", "php-8.2");
  CAPTURE(runtime);
  const bool is_csharp = runtime == "mono" || runtime.starts_with("dotnet");
  const Target target(is_csharp ? managed_target(runtime, "split") : shop_target(runtime, "split"));
  // Under a sanitizer, finding the runtime can take longer than a short recording.
  double named = 0;
  for (std::uint64_t samples = 300; named == 0 && samples < 10'000; samples *= 3)
    named = record_samples(target, samples, {"--engine", "auto"}).stacks.weight("(?i)parse");
  CHECK(named > 0);
  CHECK_HAS(output_of({sampler_program(), "dump", target.pid()}), "#0");
}

}  // namespace
}  // namespace sampler::test
