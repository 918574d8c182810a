// What a runtime was doing.
#include "tests/e2e/runtimes/managed_recording.h"

namespace sampler::test {
namespace {

struct Phase {
  Recording recording;
  std::array<std::uint64_t, 3> collections{};  // as the target counted them: of that generation or an older one
};

// The target idles until the profiler listens, and then does its work once.
Phase record_phase(const std::string& runtime, const std::string& mode, const Words& flags = {}) {
  Target target(managed_target(runtime, mode));
  const std::size_t threads = target.states().size();
  Recorder recorder("attach", Words{target.pid()} + flags);
  recorder.wait_until_recording();
  // .NET 6 has no names for those threads.
  if (runtime == "dotnet-6")
    wait_until("both sessions are open", [&] { return target.states().size() >= threads + 2; });
  if (runtime != "mono" && runtime != "dotnet-6")
    wait_until("both sessions are open", [&] { return event_threads(target.pid()) >= 3; });
  target.wait_for_work(0.3);
  target.signal(SIGUSR1);
  wait_until("the work is done", [&] { return std::ranges::count(target.out(), '\n') == 2; });
  target.wait_for_work(0.1);
  recorder.process().signal(SIGINT);
  Phase phase = {recorder.finish()};
  const Words counts = split(target.finish(), ' ');
  for (std::size_t age = 0; age < 3; ++age) phase.collections[age] = std::stoull(counts.at(age));
  return phase;
}

TEST_CASE("collections are counted as the target counts them", "[auto]") {
  const std::string runtime = GENERATE("dotnet-8", "dotnet-10", "mono");
  const Phase phase = record_phase(runtime, "collect");
  const output::Statistics& statistics = phase.recording.statistics;
  INFO(runtime << phase.recording.result.err);
  const auto [young, middle, old] = statistics.gc_collections;
  CHECK(old == phase.collections[2]);
  CHECK(middle + old == phase.collections[1]);
  // Mono counts each generation apart.
  CHECK((runtime == "mono" ? young : young + middle + old) == phase.collections[0]);
  CHECK(statistics.gc_pause_s > 0.005);
  CHECK(statistics.gc_pause_s < statistics.duration_s);
  CHECK_HAS(phase.recording.result.err, "with pauses of");

  auto states = shares_by(phase.recording, "gc");
  CHECK(states["none"] > 0.1);
  CHECK(states["gen0"] > 0);
  CHECK(states["gen1"] > 0);
  CHECK((states["gen2"] > 0) == (runtime != "mono"));
}

TEST_CASE("exceptions are counted by their type and their site") {
  const Phase phase = record_phase(each_dotnet(), "throw", {"--events", "exceptions,contention"});
  const std::map<std::string, std::uint64_t> expected = {{"Shop.OutOfStockException", 30'000},
                                                         {"System.ArgumentException", 10'000}};
  CHECK(phase.recording.statistics.exceptions == expected);
  CHECK(phase.recording.statistics.gc_collections[2] == phase.collections[2]);
  CHECK_HAS(phase.recording.result.err, "30,000 Shop.OutOfStockException, 30,000 in Shop.Events.Fail");
  const Stacks sites = stacks_of(phase.recording, {"--measure", "exceptions", "--lines"});
  INFO(sites.digest());
  const auto thrown_at = [&](const std::string& words) {
    return sites.weight(";Shop.Events.Throw [^;]*;Shop.Events.Fail [^;]*" + line_that_says(words, "Events.cs") +
                        "\\)$");
  };
  CHECK(thrown_at("line of the common throw") == 30'000);
  CHECK(thrown_at("line of the rare throw") == 10'000);
  CHECK(sites.total() == 40'000);
  CHECK(shares_by(phase.recording, "type", {"--measure", "exceptions"})["System.ArgumentException"] == 0.25);
}

TEST_CASE("waits for a monitor are counted and timed") {
  const std::string runtime = each_dotnet();
  const Phase phase = record_phase(runtime, "contend", {"--events", "gc,contention"});
  INFO(runtime << phase.recording.result.err);
  const output::Statistics& statistics = phase.recording.statistics;
  CHECK(statistics.contentions >= 4);
  CHECK(statistics.contention_s > 0.5);
  CHECK(statistics.contention_s < statistics.duration_s);
  const Words measure = {"--measure", "contention"};
  CHECK(stacks_of(phase.recording, measure).share("Shop.Program.Main;.*Shop.Events.Contend$") > 0.9);
  if (runtime == "dotnet-6") return;
  CHECK(shares_by(phase.recording, "type", measure)["System.Object"] > 0.9);
  CHECK(shares_by(phase.recording, "holder", measure)["[no holder]"] < 0.1);
}

TEST_CASE("Mono's frames tell of its exceptions and monitors") {
  const Recording throws = record_phase("mono", "throw", {"--events", "exceptions"}).recording;
  CHECK(throws.statistics.activity_s.at("exceptions") > 0.005);
  CHECK(throws.stacks.weight(";Shop.Events.Fail;.*\\[runtime: exceptions\\]") > 0);
  CHECK_HAS(throws.result.err, "Mono sends no events");
  CHECK(throws.profile.events.empty());
  const Phase waits = record_phase("mono", "contend", {"--mode", "wall"});
  CHECK(waits.recording.statistics.activity_s.at("monitors") > 0.5);
}

TEST_CASE("asking for no events leaves collections out and names in") {
  const Target target(managed_target(GENERATE("dotnet-10", "mono"), "allocate"));
  const Recording recording = record_samples(target, 300, {"--events", "none"});
  CHECK(recording.statistics.gc_collections[0] == 0);
  CHECK(recording.stacks.share("Shop.Events.Allocate") > 0.3);
  const Result refused = sampler({"attach", target.pid(), "--events", "gc,locks"});
  CHECK(refused.status == 2);
  CHECK_HAS(refused.err, "there is no event 'locks'");
}

}  // namespace
}  // namespace sampler::test
