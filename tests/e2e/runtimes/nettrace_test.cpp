// Files that .NET has written itself, as `dotnet-trace` has it do.
#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

const std::string with_profiler = "Microsoft-DotNETCore-SampleProfiler:0:5,";
const std::string runtime_events = "Microsoft-Windows-DotNETRuntime:0x2c019:5";

void write_nettrace(const std::string& path, const std::string& providers, const Words& command) {
  run(Words{"env", "DOTNET_EnableEventPipe=1", "DOTNET_EventPipeOutputPath=" + path,
            "DOTNET_EventPipeConfig=" + providers} +
      command);
}

Stacks stacks_in_nettrace(const std::string& path, const Words& flags = {}) {
  output_of(Words{sampler_program(), "convert", path, "-o", path + ".folded"} + flags);
  return Stacks(read_file(path + ".folded"));
}

TEST_CASE("a nettrace file has its time and its allocations and its lines") {
  // .NET 6 crashes if its own profiler is on from its start.
  const std::string runtime = GENERATE("dotnet-8", "dotnet-9", "dotnet-10");
  const Scratch folder;
  const std::string path = folder / "job.nettrace";
  write_nettrace(path, with_profiler + runtime_events, managed_target(runtime, "job") + Words{"400"});
  const Stacks time = stacks_in_nettrace(path, {"--focus", "Shop.Sites.Job"});
  const Stacks bytes = stacks_in_nettrace(path, {"--measure", "alloc"});
  INFO(runtime << time.digest() << bytes.digest());
  CHECK(time.share("^Shop.Program.Main;Shop.Sites.Job") == 1);
  CHECK(time.share("Shop.Split.Spin") > 0.1);
  CHECK_NEAR(bytes.share("^Shop.Program.Main;Shop.Sites.Job;Shop.Sites.MakeOrders$"), 0.75, 0.05);
  CHECK_NEAR(shares_in_file(path, "type", {"--measure", "alloc"})["Shop.Node"], 0.25, 0.05);
  CHECK(stacks_in_nettrace(path, {"--lines"}).weight("Shop.Split.Spin [^;]*Program.cs:") > 0);
  CHECK(sampler({"check", path, "--measure", "alloc", "--budget", "MakeOrders<=50%"}).status == 1);
  CHECK(sampler({"diff", path, path, "--fail-above", "20%"}).status == 0);
  CHECK(sampler({"report", path, "--timeline"}).status == 0);
}

TEST_CASE("a nettrace file without samples gives its events and one that is cut short says so") {
  const Scratch folder;
  const std::string path = folder / "once.nettrace";
  write_nettrace(path, "Microsoft-Windows-DotNETRuntime:0x8000:4",
                 managed_target(GENERATE("dotnet-6", "dotnet-10"), "throw-once"));
  CHECK(stacks_in_nettrace(path).weight("^Shop.Program.Main;Shop.Sites.ThrowOnce$") == 1);

  const std::string whole = read_file(path);
  write_text(path, whole.substr(0, whole.size() - 100));
  const Result cut = sampler({"report", path});
  CHECK(cut.status == 0);
  CHECK_HAS(cut.err, "it is cut short after byte");

  const auto error_for = [&](const std::string& contents) {
    write_text(path, contents);
    const Result result = sampler({"report", path});
    CHECK(result.status != 0);
    return result.err;
  };
  CHECK_HAS(error_for(whole.substr(0, 60)), "header is damaged or cut short");
  CHECK_HAS(error_for(whole.substr(0, 102)), "the trace has no samples");
  CHECK_HAS(error_for(std::string("Nettrace\0\0\0\0\6\0\0\0\0\0\0\0", 20)), "of version 6");
}

}  // namespace
}  // namespace sampler::test
