// Spikes that real programs plant and report, and the commands that read by time.
#include <nlohmann/json.hpp>
#include <thread>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"
#include "tests/support/languages.h"
#include "tests/support/managed.h"
#include "tests/support/script.h"

namespace sampler::test {
namespace {

nlohmann::json json_report(const Words& arguments, const std::string& zone = "UTC") {
  return nlohmann::json::parse(
      output_of(Words{"env", "TZ=" + zone, sampler_program(), "report", "--json"} + arguments));
}

struct Planted {
  Recording recording;
  double start = 0;  // in the recording
  double length = 0;
  nlohmann::json spikes;

  // The one with that start and length, each within 50 ms.
  nlohmann::json spike() const {
    INFO("planted at " << start << " for " << length << ", found " << spikes.dump(1));
    const auto found = std::ranges::find_if(spikes, [&](const nlohmann::json& each) {
      return std::abs(each.at("start_s").get<double>() - start) <= 0.05 &&
             std::abs(each.at("duration_s").get<double>() - length) <= 0.05;
    });
    REQUIRE(found != spikes.end());
    return *found;
  }
};

// The sleeps are the steady time that a spike is told from.
Planted record_trouble(const Child& target, const std::string& mode, const std::function<void()>& set_off = {}) {
  using Seconds = std::chrono::duration<double>;
  Recorder recorder("attach", {target.pid(), "--mode", mode});
  recorder.wait_until_recording();
  std::this_thread::sleep_for(Seconds(1));
  set_off ? set_off() : target.signal(SIGUSR1);
  wait_until("the trouble is over", [&] { return std::ranges::count(target.out(), '\n') > 1; });
  const Words times = split(split(target.out(), '\n').at(1), ' ');
  Planted planted = {{}, std::stod(times.at(0)), std::stod(times.at(1)) - std::stod(times.at(0))};
  std::this_thread::sleep_for(Seconds(0.5 + 2 * planted.length));
  recorder.process().signal(SIGINT);
  planted.recording = recorder.finish();
  planted.start -= Seconds(planted.recording.profile.started).count();
  const Scratch folder;
  write_text(folder / "a.pb.gz", output::write_pprof(planted.recording.profile));
  planted.spikes = json_report({folder / "a.pb.gz", "--timeline"}).at("spikes");
  return planted;
}

TEST_CASE("a burst and a change of work are named with their times", "[auto]") {
  const auto [trouble, mode] = GENERATE(table<std::string, std::string>({{"burst", "cpu"}, {"change", "wall"}}));
  const Planted planted = record_trouble(Target({build_target("spikes.c"), trouble}), mode);
  CHECK(planted.spike().at("name") == "rebuild_index");
  CHECK_HAS(planted.recording.result.err, "Spike     rebuild_index for ");
}

TEST_CASE("a stall on a lock is named with its time") {
  const auto spike = record_trouble(Target({build_target("spikes.c"), "lock"}), "wall").spike();
  CHECK(spike.at("kind") == "stall");
  CHECK(spike.at("name") == "update_account");
  CHECK(spike.at("wait") == "[sleeping in futex]");
}

// How long the disk takes, and whether it keeps the profiler waiting too, is not in the test's hands.
TEST_CASE("a slow fsync is named with its time", "[long]") {
  const Scratch folder;
  const Planted planted = record_trouble(Target({build_target("spikes.c"), "fsync", folder / "journal"}), "wall");
  if (planted.length < 0.1) leave_out("a disk on which an fsync of 400 MB takes 100 ms");
  const auto spike = planted.spike();
  CHECK_THAT(spike.at("name").get<std::string>(), Catch::Matches("commit|.*fsync"));
  CHECK_HAS(spike.at("wait").get<std::string>(), "[disk wait in fsync: " + folder / "journal");
}

TEST_CASE("a burst and a stall in Python are named with their times") {
  const auto [trouble, mode, leaf] = GENERATE(table<std::string, std::string, std::string>(
      {{"burst", "cpu", "reload_prices"}, {"lock", "wall", "reserve_stock"}}));
  const Target target({program_of("python-3.11"), source_path("targets/managed/spikes.py"), trouble});
  const auto spike = record_trouble(target, mode).spike();
  CHECK(spike.at("name") == "make_trouble");
  CHECK(std::ranges::count(spike.at("stack").get<Words>(), leaf) == 1);
}

TEST_CASE("a collection of .NET is named with its time") {
  const auto spike = record_trouble(Target(managed_target("dotnet-8", "pause")), "cpu").spike();
  CHECK(spike.at("kind") == "gc");
  CHECK(spike.at("name") == "Shop.Events.Purge");
}

TEST_CASE("a collection of Java is named with its time") {
  const Scratch folder;
  const Target target(java_target("java-17", "Pause", {"-XX:+UseSerialGC"}) + Words{folder / "request"});
  const auto spike = record_trouble(target, "wall", [&] { write_text(folder / "request", ""); }).spike();
  CHECK(spike.at("kind") == "gc");
  CHECK_HAS(spike.at("name").get<std::string>(), "Collect");
}

TEST_CASE("at most one of 20 recordings of steady programs has a spike", "[long]") {
  require_program("redis-server", "redis-server");
  require_program("redis-benchmark", "redis-tools");
  const Scratch folder;
  Words found;
  const auto record_steady = [&](const Child& target) {
    for (const char* mode : {"cpu", "wall"}) {
      output_of({sampler_program(), "attach", target.pid(), "-d", "5s", "--mode", mode, "-o", folder / "a.pb.gz"});
      const auto timeline = json_report({folder / "a.pb.gz", "--timeline"});
      CHECK(timeline.at("samples") > 200);
      if (!timeline.at("spikes").empty()) found.push_back(timeline.at("spikes").dump());
    }
  };
  for (const Words& command :
       {Words{build_target("split.c")}, Words{build_target("spikes.c"), "lock"},
        Words{build_target("workloads.c"), "periodic"}, managed_target("dotnet-8", "allocate"),
        shop_target("java-17", "split"), shop_target("node-24", "split"), shop_target("python-3.11", "mixed"),
        shop_target("ruby-4.0", "mixed"), shop_target("php-8.2", "mixed"),
        Words{program_of("python-3.11"), source_path("targets/managed/spikes.py"), "burst"}})
    record_steady(Target(command));
  const std::string socket = folder / "socket";
  const Child server({"redis-server", "--port", "0", "--unixsocket", socket, "--save", ""});
  wait_until("redis listens", [&] { return std::filesystem::exists(socket); });
  for (const char* batch : {"1", "16"}) {
    const Child load(
        {"redis-benchmark", "-s", socket, "-q", "-n", "2000000000", "-r", "10000", "-P", batch, "-t", "set"});
    server.wait_for_work(0.3);
    record_steady(server);
  }
  CAPTURE(found);
  CHECK(found.size() <= 1);
}

// It begins at 08:00:00 UTC on 2027-01-15.
std::string write_scripted(const Scratch& folder) {
  Script script("cpu");
  script.thread("shop").run("main;serve", 4000).run("main;reindex", 1000).run("main;serve", 5000);
  write_text(folder / "a.pb.gz", output::write_pprof(script.profile()));
  return folder / "a.pb.gz";
}

TEST_CASE("a span is given from the start or from the end or by the clock") {
  const Scratch folder;
  const std::string path = write_scripted(folder);
  for (const Words& span : {Words{"--from", "4s", "--to", "5000ms"}, Words{"--from", "-6s", "--to=-5"},
                            Words{"--from", "4", "--to", "+1s"}, Words{"--from", "03:00:04", "--to", "03:00:05.0"},
                            Words{"--from", "08:00:04Z", "--to", "5s"},
                            Words{"--from", "2027-01-15 03:00:04", "--to", "2027-01-15T09:00:05+01:00"}}) {
    CAPTURE(span);
    const auto report = json_report(Words{path} + span, "EST5");
    CHECK(report.at("samples") == 1000);
    CHECK(report.at("rows").at(0).at("name") == "reindex");
    CHECK(report.at("rows").at(0).at("self") == 1);
  }
  CHECK(sampler({"convert", path, "--to", "4.5s", "-o", "-"}).out == "main;reindex 500\nmain;serve 4000\n");
  CHECK(sampler({"check", path, "--budget", "reindex<=20%"}).status == 0);
  CHECK(sampler({"check", path, "--budget", "reindex<=20%", "--from", "3s", "--to", "5s"}).status == 1);
}

TEST_CASE("diff compares a span with the rest or with another span") {
  const Scratch folder;
  const Words bad = {sampler_program(), "diff", write_scripted(folder), "--from", "4s", "--to", "5s", "--json"};
  for (const Words& base : {Words{}, Words{"--base-from", "1s", "--base-to", "3s"}}) {
    const auto json = nlohmann::json::parse(output_of(bad + base));
    std::map<std::string, double> changes;
    for (const auto& row : json.at("rows")) changes[row.at("name")] = row.at("self").at("change");
    CHECK_NEAR(changes["reindex"], 1, 1e-6);
    CHECK_NEAR(changes["serve"], -1, 1e-6);
    CHECK_NEAR(json.at("change").get<double>(), 0, 1e-6);
  }
}

TEST_CASE("times that cannot be used are explained") {
  const Scratch folder;
  write_scripted(folder);
  const Target target({build_target("split.c")});
  output_of(
      {sampler_program(), "attach", target.pid(), "-d", "0.1", "--no-timeline", "-o", folder / "totals.pb.gz"});
  const auto [words, status, message] = GENERATE_COPY(table<Words, int, std::string>({
      {{source_path("output/stored/version-1.pb.gz"), "--timeline"}, 3, "has no times"},
      {{"totals.pb.gz", "--from", "1s"}, 3, "has no times"},
      {{"a.pb.gz", "--from", "soon"}, 2, "--from 'soon' is not a time"},
      {{"a.pb.gz", "--to", "2027-02-30T10:00"}, 2, "is not a time"},
      {{"a.pb.gz", "--from", "5s", "--to", "4s"}, 2, "--from 5s is later than --to 4s"},
      {{"a.pb.gz", "--from", "5s", "--to", "-6s"}, 3, "--from 5s is later than --to -6s"},
      {{"a.pb.gz", "--to", "2027-02-01T10:00", "--from", "0:02"}, 0, "the profile goes from 2027-01-1"},
      {{"a.pb.gz", "--from", "1m"}, 0, "the profile goes from 2027-01-1"},
  }));
  const Result result = sampler(Words{"report"} + words, {folder.path()});
  CHECK(result.status == status);
  CHECK_HAS(result.err, message);
}

TEST_CASE("a folder from --every is one timeline") {
  const Target target({build_target("workloads.c"), "sleepers", "3"});
  const Scratch folder;
  output_of({sampler_program(), "attach", target.pid(), "-d", "1.2", "--every", "0.25s", "--mode", "wall", "-o",
             folder.path()});
  CHECK_NEAR(json_report({folder.path(), "--timeline"}).at("duration_s").get<double>(), 1.2, 0.05);
  const auto weight = [&](const Words& span) {
    return json_report(Words{folder.path(), "--thread", "sleeper"} + span).at("weight").get<std::int64_t>();
  };
  CHECK_NEAR(static_cast<double>(weight({"--from", "0.4", "--to", "0.9"})) / 3e9, 0.5, 0.05);
  CHECK(weight({"--to", "0.4"}) + weight({"--from", "0.4", "--to", "0.9"}) + weight({"--from", "0.9"}) ==
        weight({}));
}

}  // namespace
}  // namespace sampler::test
