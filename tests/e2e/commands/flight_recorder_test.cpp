#include <thread>

#include "output/formats/folded.h"
#include "output/formats/pprof.h"
#include "output/query/selection.h"
#include "tests/e2e/recording.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

using namespace std::chrono_literals;

std::size_t count_of(const std::string& text, const std::string& words) {
  std::size_t count = 0;
  for (std::size_t at = text.find(words); at != std::string::npos; at = text.find(words, at + 1)) ++count;
  return count;
}

void cause_trouble(const Child& target) {
  const std::size_t before = count_of(target.out(), "\n");
  target.signal(SIGUSR1);
  wait_until("the trouble is over", [&] { return count_of(target.out(), "\n") > before; });
}

double seconds_in(const output::Profile& profile, const std::string& pattern) {
  return Stacks(output::write_folded(profile, {})).weight(pattern) / 1000;
}

TEST_CASE("a flight recorder writes its last seconds on USR1 and at the end") {
  const Target target({build_target("spikes.c"), "burst"});
  const Scratch folder;
  Child profiler(
      {sampler_program(), "attach", target.pid(), "--mode", "wall", "--last", "1.5s", "-o", folder / "a.pb.gz"});
  wait_until("it records", [&] { return profiler.has_thread_named("tracer"); });
  cause_trouble(target);
  CHECK(folder.names().empty());
  profiler.signal(SIGUSR1);
  wait_until("it has written", [&] { return count_of(profiler.err(), "Wrote") > 0; });
  CHECK(seconds_in(output::read_pprof(read_file(folder / "a.pb.gz")), "rebuild_index") > 0.25);

  std::this_thread::sleep_for(2500ms);
  profiler.signal(SIGINT);
  REQUIRE(profiler.wait().status == 0);
  const output::Profile last = output::read_pprof(read_file(folder / "a.pb.gz"));
  CHECK(seconds_in(last, "rebuild_index") == 0);
  CHECK((last.duration >= 1500ms && last.duration < 2s));
  CHECK(last.timeline.value().recorded == std::vector<output::Span>{{0, last.duration.count()}});
  CHECK(last.statistics.value().samples == output::total_samples(last));
}

TEST_CASE("a flight recorder writes each time that its condition begins to hold") {
  const auto [trouble, condition, culprit] =
      GENERATE(table<std::string, std::string, std::string>({{"burst", "cpu>50%", "rebuild_index"},
                                                             {"lock", "stall>250ms", "update_account"},
                                                             {"loop", "stall>250ms", "rebuild_index"}}));
  CAPTURE(trouble);
  const Target target({build_target("spikes.c"), trouble});
  const Scratch folder;
  Child profiler({sampler_program(), "attach", target.pid(), "--mode", "wall", "--last", "1.6s", "--when",
                  condition, "-o", folder.path()});
  wait_until("it records", [&] { return profiler.has_thread_named("tracer"); });
  const auto caught = [&, &name = culprit] {
    std::vector<output::Profile> profiles;
    for (const std::string& file : folder.names()) {
      if (!file.starts_with("sampler-") || !file.ends_with(".pb.gz")) continue;
      output::Profile profile = output::read_pprof(read_file(folder / file));
      if (seconds_in(profile, name) > 0.3) profiles.push_back(std::move(profile));
    }
    return profiles;
  };
  for (std::size_t round = 1; round <= 2; ++round) {
    std::this_thread::sleep_for(1200ms);
    CHECK(caught().size() == round - 1);
    cause_trouble(target);
    wait_until("it has written", [&] { return caught().size() >= round; });
  }
  CHECK_HAS(profiler.err(), "as " + condition + " held at ");
  for (const output::Profile& profile : caught()) {
    CHECK(profile.statistics.value().trigger == condition);
    CHECK(profile.duration >= 1600ms);
    // What led up to it, and some of what followed.
    for (const output::Nanoseconds start : {output::Nanoseconds{0}, (profile.duration - 200ms).count()}) {
      output::Profile edge = profile;
      output::select_spans(edge, {{start, start + 200 * output::millisecond}});
      CHECK(seconds_in(edge, culprit) < 0.05);
    }
  }
}

TEST_CASE("a lock of .NET sets a flight recorder off") {
  const Target target(managed_target("dotnet-8", "contend"));
  const Scratch folder;
  Child profiler(
      {sampler_program(), "attach", target.pid(), "--last", "2s", "--when", "stall>100ms", "-o", folder.path()});
  wait_until("it records", [&] { return profiler.has_thread_named("tracer"); });
  std::this_thread::sleep_for(500ms);
  CHECK(count_of(profiler.err(), "Wrote") == 0);
  cause_trouble(target);
  wait_until("it has written", [&] { return count_of(profiler.err(), "as stall>100ms held") > 0; });
}

TEST_CASE("a flight recorder's flags are checked before the target is touched") {
  const auto [flags, message] = GENERATE(table<Words, std::string>({
      {{"--when", "cpu>80%"}, "--when needs --last"},
      {{"--last", "5s", "--when", "cpu"}, "write it in quotes"},
      {{"--last", "5s", "--when", "stall>200"}, "give the limit a unit"},
      {{"--last", "5s", "--when", "stall>200ms", "--mode", "cpu"}, "needs to see waits"},
      {{"--last", "5s", "--when", "cpu>80% for 10s"}, "--last is too short for"},
      {{"--last", "5s", "--when", "cpu>80%", "-o", "a.pb.gz"}, "-o names one folder"},
      {{"--last", "5s", "--every", "1s"}, "leave one of them out"},
      {{"--last", "5s", "--no-timeline", "-o", "a.firefox.json"}, "needs the times that --no-timeline leaves out"},
  }));
  const Result result = sampler(Words{"attach", "999999999"} + flags);
  CHECK(result.status == 2);
  CHECK_HAS(result.err, message);
}

}  // namespace
}  // namespace sampler::test
