#include "output/profile/processes.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "output/format.h"
#include "output/formats/folded.h"
#include "output/gate/budgets.h"
#include "output/gate/runs.h"
#include "output/profile/core_use.h"
#include "output/reports/report_writer.h"
#include "output/timeline/spikes.h"
#include "tests/support/catch.h"
#include "tests/support/script.h"

namespace sampler::output {
namespace {

Labels of_process(int id, const std::string& name, const std::string& title = "") {
  Labels labels = {{"pid", std::to_string(id)}, {"process", name}};
  if (!title.empty()) labels["title"] = title;
  return labels;
}

// Two workers, a shell that becomes a Python program, and the time of children that were never seen.
Profile service_from(int first_id) {
  test::Script script("cpu");
  script.thread("north", of_process(first_id, "nginx", "nginx: worker")).run("main;serve", 400);
  script.thread("south", of_process(first_id + 1, "nginx", "nginx: worker")).run("main;serve", 300);
  script.thread("api", of_process(first_id + 2, "sh")).run("main;exec", 10);
  script.thread("api", of_process(first_id + 2, "python3", "python3 api.py")).run("main;route", 190);
  script.thread("[exited threads]", of_process(first_id, "[exited processes]")).run("[unsampled]", 70);
  script.thread("[exited threads]", of_process(first_id, "nginx", "nginx: worker")).run("[unsampled]", 30);
  Profile profile = script.profile();
  for (Labels& labels : profile.label_sets) {
    if (labels.at("thread") == "[exited threads]") labels.erase("tid");
  }
  return profile;
}

TEST_CASE("each process has a row under its heaviest title and pooled time has its own") {
  const Profile profile = service_from(20);
  CHECK(write_folded(profile, {.by = Key::pid}) ==
        "[exited processes] 70\nnginx: worker (20) 430\nnginx: worker (21) 300\npython3 api.py (22) 200\n");
  CHECK(write_folded(profile, {.by = Key::process}) == "[exited processes] 70\nnginx 730\npython3 190\nsh 10\n");
  const auto rows =
      nlohmann::json::parse(write_report(profile, 1, {{.by = Key::pid}}, {Style::Kind::json})).at("rows");
  CHECK(rows.at(1).at("pid") == 21);
  CHECK(rows.at(1).at("title") == "nginx: worker");
  CHECK(rows.at(3).at("pid").is_null());
  CHECK_NEAR(check_budgets(profile, {.by = Key::pid}, {parse_budget("worker<=50%")}).at(0).share, 0.73, 1e-9);
  CHECK_THROWS(require_data(read_folded("main 1\n"), Key::pid));
}

TEST_CASE("runs whose process ids differ are compared by title") {
  RunCollector collector;
  collector.add(Side::base, service_from(20));
  collector.add(Side::changed, service_from(50));
  CHECK(write_folded(collector.take().profile, {.by = Key::pid}) ==
        "[exited processes] 140\nnginx: worker 1460\npython3 api.py 400\n");
}

TEST_CASE("exports name processes by their titles") {
  const Profile profile = service_from(20);
  const auto tracks = nlohmann::json::parse(format_named("firefox")->write(profile, {})).at("threads");
  CHECK(tracks.at(0).at("processName") == "nginx: worker");
  CHECK(tracks.at(2).at("processName") == "python3 api.py");
  CHECK_HAS(format_named("speedscope")->write(profile, {}), R"j("name":"python3 api.py: api (102)")j");
  CHECK_HAS(format_named("html")->write(profile, {}), "python3 api.py");
}

TEST_CASE("time in the kernel is of that kind whether a label or a frame says so") {
  test::Script script("wall");
  script.thread("shop").run("main;touch", 10).run("main;read;vfs_read_[k]", 20).run("[kernel]", 40);
  script.wait("main;read;vfs_read_[k];[sleeping in read]", 500);
  script.thread("shop", {{"cpu_mode", "kernel"}}).run("main;touch", 80).run("[unsampled]", 160);
  script.queue("main;touch", 1000);
  Profile profile = script.profile();
  CoreUse use;
  for (const Stack& stack : profile.stacks) use.add(profile, stack);
  CHECK(use.user == 10 * millisecond);
  CHECK(use.kernel == 300 * millisecond);
  CHECK(use.queued == 1000 * millisecond);

  profile.mappings = {{"/opt/shop"}};
  for (Location& location : profile.locations) location.mapping = 0;
  CHECK(write_folded(profile, {.by = Key::kind}) == "kernel 200\nnative 1010\nnative;kernel 600\n");
  CHECK(write_folded(read_folded("[kernel] 3\n"), {.by = Key::kind}) == "kernel 3\n");
}

TEST_CASE("a stack of nothing but the kernel's frames names a spike and is exported") {
  test::Script script("cpu");
  script.thread("shop").run("main;serve", 2000, 0.25).run("do_exit_[k];unmap_[k]", 400).run("[kernel]", 5);
  const Profile profile = script.run("main;serve", 2000, 0.25).profile();
  const std::vector<Spike> spikes = find_spikes(profile);
  REQUIRE(spikes.size() == 1);
  CHECK(spikes[0].name == "do_exit_[k]");
  for (const char* format : {"folded", "firefox", "speedscope", "html", "svg"})
    CHECK_HAS(format_named(format)->write(profile, {}), "unmap_[k]");
}

}  // namespace
}  // namespace sampler::output
