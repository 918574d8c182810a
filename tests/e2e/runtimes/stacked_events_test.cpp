// Who allocates, throws and waits in .NET.
#include "output/formats/pprof.h"
#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

const Words by_bytes = {"--measure", "alloc"};

TEST_CASE("two allocators have their shares of the bytes by stack and by type") {
  const std::string runtime = each_dotnet();
  const auto [mode, method, type] = GENERATE(std::tuple("orders", "MakeOrders", "Shop.Order"),
                                             std::tuple("buffers", "MakeBuffers", "System.Byte[]"));
  const Recording recording = record_samples(Target(managed_target(runtime, mode)), 700, {"--events", "gc,alloc"});
  const Stacks stacks = stacks_of(recording, by_bytes);
  INFO(runtime << recording.result.err << stacks.digest());
  CHECK_NEAR(stacks.share(std::string("^Shop.Program.Main;.*;Shop.Sites.") + method), 0.75, 0.05);
  CHECK_NEAR(stacks.share("^Shop.Program.Main;.*;Shop.Sites.MakeNodes$"), 0.25, 0.05);
  auto types = shares_by(recording, "type", by_bytes);
  CHECK_NEAR(types[type], 0.75, 0.05);
  CHECK_NEAR(types["Shop.Node"], 0.25, 0.05);
  CHECK_HAS(recording.result.err, "Shop.Node in Shop.Sites.MakeNodes");
  CHECK(recording.stacks.share("Shop.Sites.Make") > 0.3);
}

TEST_CASE("the gate fails a change that allocates more and names its method") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10");
  const Scratch folder;
  for (const auto& [name, orders] :
       {std::pair("base", "200"), std::pair("same", "200"), std::pair("more", "400")}) {
    output_of(Words{sampler_program(), "run", "--events", "alloc", "-o", folder / name + ".pb.gz", "--"} +
              managed_target(runtime, "job") + Words{orders});
  }
  const double bytes = 200 * 3000 * 96 + 400 * 3000 * 32;
  const output::Profile base = output::read_pprof(read_file(folder / "base.pb.gz"));
  CHECK_NEAR(static_cast<double>(output::total_weight(base.events.at(0))) / bytes, 1, 0.15);

  const auto compare = [&](const std::string& name) {
    return sampler(Words{"diff", folder / "base.pb.gz", folder / name + ".pb.gz", "--fail-above", "20%"} +
                   by_bytes);
  };
  CHECK(compare("same").status == 0);
  const Result worse = compare("more");
  INFO(worse.out << worse.err);
  CHECK(worse.status == 1);
  CHECK_HAS(worse.out, "Shop.Sites.MakeOrders");
  CHECK(sampler(Words{"check", folder / "base.pb.gz", "--budget", "MakeOrders<=30%"} + by_bytes).status == 1);
  CHECK(sampler({"check", folder / "base.pb.gz", "--budget", "Sites.Make<=99%"}).status == 0);

  const Result absent = sampler({"report", folder / "base.pb.gz", "--measure", "exceptions"});
  CHECK(absent.status != 0);
  CHECK_HAS(absent.err, "--events exceptions");
}

TEST_CASE("a wait that never ends is in each interval and is counted once") {
  const Target target(managed_target("dotnet-10", "wait-forever"));
  const Scratch folder;
  Child recorder(
      {sampler_program(), "attach", target.pid(), "--events", "contention", "--every", "1s", "-o", folder.path()});
  const auto stored = [&] {
    Words names = folder.names();
    std::erase_if(names,
                  [](const std::string& name) { return !name.ends_with(".pb.gz") || name.starts_with('.'); });
    return names;
  };
  wait_until("it listens", [&] { return !stored().empty() && event_threads(target.pid()) >= 3; });
  target.signal(SIGUSR1);
  const std::size_t before = stored().size();
  wait_until("four more intervals are over", [&] { return stored().size() >= before + 4; });
  recorder.signal(SIGINT);
  REQUIRE(recorder.wait().status == 0);
  std::uint64_t waits = 0;
  int intervals = 0;
  for (const std::string& name : stored()) {
    const output::Statistics statistics = output::read_pprof(read_file(folder / name)).statistics.value();
    waits += statistics.contentions;
    intervals += statistics.contention_s > 0.4 ? 1 : 0;
  }
  CHECK(waits == 1);
  CHECK(intervals >= 3);
  const Words by_waits = {"--measure", "contention"};
  CHECK(sampler(Words{"report", folder.path(), "--timeline"} + by_waits).status == 0);
  CHECK(shares_in_file(folder.path(), "type", by_waits)["Shop.Order"] > 0.99);
  CHECK(shares_in_file(folder.path(), "function", by_waits)["Shop.Sites.WaitForever.{lambda#1}"] > 0.99);
}

// Nothing holds the program, so on a busy machine a few in a hundred are too quick.
TEST_CASE("an exception in the first line of a program is normally recorded") {
  const Words command = managed_target(each_dotnet(), "throw-once");
  double recorded = 0;
  for (int round = 0; round < 3; ++round) {
    const Recording recording = Recorder("run", Words{"--events", "exceptions", "--"} + command).finish();
    recorded +=
        recording.statistics.exceptions.empty()
            ? 0
            : stacks_of(recording, {"--measure", "exceptions"}).weight("^Shop.Program.Main;Shop.Sites.ThrowOnce$");
  }
  CHECK(recorded >= 2);
}

}  // namespace
}  // namespace sampler::test
