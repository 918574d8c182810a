#include "cli/summary/summary.h"

#include <nlohmann/json.hpp>

#include "cli/log.h"
#include "cli/recorder/flight_recorder.h"
#include "cli/summary/core_summary.h"
#include "cli/summary/process_summary.h"
#include "cli/summary/running_summary.h"
#include "tests/support/catch.h"
#include "tests/support/script.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;

// A second in which process 7 runs for 800 ms, 600 of them in the kernel, and another process for 200 ms.
Recording::Result summarised_second(int other_id, const std::string& title = "db: writer",
                                    attach::SamplingStats sampling = {}) {
  test::Script script("cpu");
  script.thread("db", {{"pid", "7"}, {"title", title}}).run("main;sort", 200);
  script.thread("db", {{"pid", "7"}, {"title", title}, {"cpu_mode", "kernel"}}).run("main;write", 600);
  script.thread("cc", {{"pid", std::to_string(other_id)}, {"process", "cc"}}).wait("", 800).run("main", 200);
  Recording::Result result = {script.profile(), {{.mode = "cpu", .sampled_s = 1, .samples = 1000}}};
  sampling.duration = 1s;
  sampling.processes = 2;
  result.details.sampling = sampling;
  note_sampling(sampling, result.summary.statistics);
  note_core_use(result.profile, result.summary.statistics, result.details);
  note_processes(result.profile, result.summary, result.details);
  return result;
}

std::string printed_summary(const Recording::Result& result) {
  std::string text;
  log::divert([&](const std::string& line) { text += line + "\n"; });
  print_summary(result.summary, result.details);
  log::divert(nullptr);
  return text;
}

attach::SamplingStats troubled_sampling() {
  attach::SamplingStats sampling = {.ending = attach::Ending::target_exited, .queued = 3s};
  sampling.throttling = {{"/pod\x1b", {0.5, 10, 9, 400ms}}, {"/calm", {2, 10, 0, 0ms}}};
  sampling.refusals.add({9, "sshd", attach::Error("it is root's", "use sudo")});
  return sampling;
}

TEST_CASE("the summary starts with the processes and says where their time went") {
  const std::string text = printed_summary(summarised_second(8, "db: writer", troubled_sampling()));
  CHECK(
      text.starts_with("\n  share     CPU  kernel  process\n"
                       "  80.0%     80%   75.0%  db: writer (7)\n"
                       "  20.0%     20%       -  cc (8)\n"));
  CHECK_HAS(text, "until the last process exited");
  CHECK_HAS(text, "CPU       1 s: 40.0% user, 60.0% kernel\n          pass --kernel");
  CHECK_HAS(text, "Queued    3 s waiting for a core, 75.0% of the time");
  CHECK_HAS(
      text,
      R"(Throttled cgroup /pod\x1b used up its quota of 0.5 cores in 9 of 10 periods, and was held back for 400 ms)");
  CHECK(text.find("/calm") == std::string::npos);

  const std::string calm = printed_summary(summarised_second(7));
  for (const char* absent : {"  process\n", "Queued", "Throttled"}) CHECK(calm.find(absent) == std::string::npos);
}

TEST_CASE("the many processes of one title share a row of the summary") {
  test::Script script("cpu");
  script.thread("link", {{"pid", "7"}, {"process", "ld"}}).run("main", 400);
  for (int id = 100; id < 1300; ++id)
    script.thread("cc", {{"pid", std::to_string(id)}, {"process", "cc"}}).run("main", 1);
  Recording::Result result = {script.profile(), {{.mode = "cpu", .duration_s = 1}}};
  note_core_use(result.profile, result.summary.statistics, result.details);
  note_processes(result.profile, result.summary, result.details);
  CHECK_HAS(printed_summary(result),
            "  75.0%    120%       -  cc (1,200 processes)\n  25.0%     40%       -  ld (7)\n\n");
}

TEST_CASE("the summary says what would show the kernel and brief work") {
  attach::SamplingStats sampling = {.kernel_time_unseen = true};
  sampling.brief_work_problem = attach::Error("events are not allowed", "run as root");
  Recording::Result result = summarised_second(8, "db", sampling);
  result.summary.statistics.unsampled_s = 0.25;
  const std::string text = printed_summary(result);
  CHECK_HAS(text, "[kernel] has no callers");
  CHECK_HAS(
      text,
      "No stack  250 ms went unseen, 25.0% of the time: in threads or processes that ran too briefly to be caught\n"
      "          events are not allowed; run as root\n");

  sampling = {.kernel_frames_problem = attach::Error("the kernel's names are hidden", "use sudo")};
  const std::string refused = printed_summary(summarised_second(8, "db", sampling));
  CHECK_HAS(refused, "the kernel's names are hidden; use sudo");
  CHECK(refused.find("pass --kernel") == std::string::npos);
}

TEST_CASE("the statistics of intervals add up in bounded memory while processes come and go") {
  Recording::Result total;
  Recording::Result part = summarised_second(8, "db: starting", troubled_sampling());
  for (int interval = 0; interval < 1200; ++interval) {
    add_interval(total.summary, total.details, part.summary, part.details);
    part.details.process_times.at(0).title = "db: writer";
    ++part.details.process_times.at(1).pid;
    part.details.sampling.throttling = {{"/pod" + std::to_string(interval), {0.5, 10, 9, 400ms}}};
  }
  CHECK(total.details.process_times.size() <= 1000);
  CHECK(total.details.sampling.throttling.size() <= 1000);
  const auto json = nlohmann::json::parse(output::summary_json(total.summary));
  CHECK_NEAR(json.at("user_s"), 480, 1e-6);
  CHECK_NEAR(json.at("system_s"), 720, 1e-6);
  CHECK_NEAR(json.at("queued_s"), 3600, 1e-6);
  CHECK_NEAR(json.at("throttled_s"), 480, 1e-6);
  CHECK(json.at("refused_processes") == 1200);
  CHECK(json.at("refused").at(0) ==
        nlohmann::json({{"pid", 9}, {"name", "sshd"}, {"cause", "it is root's"}, {"remedy", "use sudo"}}));
  const auto& busiest = json.at("busiest_processes").at(0);
  CHECK(busiest.at("pid") == 7);
  CHECK(busiest.at("title") == "db: writer");
  CHECK_NEAR(busiest.at("time_s"), 960, 1e-6);
  CHECK_NEAR(busiest.at("share"), 0.8, 1e-6);
}

TEST_CASE("a flight recorder's statistics are those of the time that it keeps") {
  FlightRecorder recorder({.flight = {2s}});
  recorder.add(summarised_second(8, "db", troubled_sampling()));
  for (int id = 10; id < 15; ++id) recorder.add(summarised_second(id));
  const Recording::Result all = recorder.contents(nullptr);
  const output::Statistics& statistics = all.profile.statistics.value();
  CHECK_NEAR(statistics.system_s, 1.2, 1e-9);
  CHECK(statistics.queued_s == 0);
  CHECK(statistics.refused_processes == 1);
  std::vector<std::int64_t> ids;
  ids.reserve(all.summary.busiest_processes.size());
  for (const output::BusyProcess& process : all.summary.busiest_processes) ids.push_back(process.pid);
  CHECK(ids == std::vector<std::int64_t>{7, 13, 14});
}

}  // namespace
}  // namespace sampler::cli
