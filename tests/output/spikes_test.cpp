#include "output/timeline/spikes.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

#include "output/profile/merge.h"
#include "output/query/selection.h"
#include "output/timeline/timeline_writer.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/script.h"

namespace sampler::output {
namespace {

using test::Script;
using test::Words;

const std::string asleep = "main;nanosleep;[sleeping in nanosleep]";
const std::string in_lock = ";__pthread_mutex_lock;[sleeping in futex]";

// Works for 1 ms in 4.
void serve_until(Script& script, int end) {
  while (script.now() < end) script.run("main;handle;encode", 1).wait(asleep, 3);
}

Words spikes_in(const Profile& profile) {
  Words lines;
  for (const SpikeRecord& spike : records_of(profile, find_spikes(profile))) {
    lines.push_back(fmt::format("{} {} {:.2f}+{:.2f} {}x{}", spike.kind, spike.name, spike.start_s,
                                spike.duration_s, spike.thread, spike.threads));
  }
  return lines;
}

Script with_refreshes(const std::string& mode) {
  Script script(mode);
  serve_until(script.thread("shop"), 2000);
  serve_until(script.run("main;refresh;encode", 300), 7000);
  serve_until(script.run("main;refresh;encode", 400), 10'000);
  return script;
}

TEST_CASE("a burst is named by the outermost function that sets it apart") {
  const std::string mode = GENERATE("cpu", "wall");
  CHECK(spikes_in(with_refreshes(mode).profile()) ==
        Words{"burst refresh 7.00+0.40 shopx1", "burst refresh 2.00+0.30 shopx1"});
}

TEST_CASE("a usual caller does not name a spike even if the thread mostly sleeps") {
  Script script("wall");
  while (script.thread("shop").now() < 5000) {
    script.run("main;handle;encode", 1).wait(asleep, 49);
    if (script.now() == 2000) script.run("main;handle;refresh;encode", 300);
  }
  CHECK(spikes_in(script.profile()) == Words{"burst refresh 2.00+0.30 shopx1"});
}

TEST_CASE("a burst of the usual work is named below the thread's first function") {
  Script script("cpu");
  serve_until(script.thread("shop"), 2000);
  serve_until(script.run("main;handle;encode", 500), 5000);
  script.thread("janitor").wait("", 4000).run("clone3;start_thread;janitor;compact;copy", 200);
  CHECK(spikes_in(script.profile()) == Words{"burst handle 2.00+0.50 shopx1", "burst compact 4.00+0.20 janitorx1"});
}

TEST_CASE("spikes under one dispatcher are named where they part") {
  Script script("cpu");
  script.thread("server").run("main;cron", 1000, 0.02).run("main;read;dispatch;keys;match", 300);
  script.run("main;cron", 1000, 0.02).run("main;read;dispatch;eval", 200).run("main;cron", 1000, 0.02);
  const Profile profile = script.profile();
  CHECK(spikes_in(profile) == Words{"burst keys 1.00+0.30 serverx1", "burst eval 2.30+0.20 serverx1"});
  CHECK_HAS(write_timeline(profile, 1, 10, {}), "mostly in match\n");
}

TEST_CASE("a handler that waits in an event loop of its own has a stall") {
  const std::string wait = ";uv_run;epoll_wait;[sleeping in epoll_wait]";
  Script script("wall");
  while (script.thread("node").now() < 3000) {
    script.run("main;uv_run;serve", 1).wait("main" + wait, 9);
    if (script.now() == 1500) script.wait("main;uv_run;serve;git_version;spawn" + wait, 300);
  }
  CHECK(spikes_in(script.profile()) == Words{"stall git_version 1.50+0.30 nodex1"});
}

TEST_CASE("a change of work is found on a thread that has a third of a core") {
  Script script("cpu");
  script.thread("shop")
      .run("main;serve", 3000, 1 / 3.0)
      .run("main;rehash;hash", 300, 1 / 3.0)
      .run("main;serve", 3000, 1 / 3.0);
  CHECK(spikes_in(script.profile()) == Words{"change rehash 3.00+0.30 shopx1"});
}

TEST_CASE("a perf event that keeps step with a loop for a moment makes no spike") {
  Script script("cpu");
  for (int round = 0; round < 300; ++round)
    script.thread("shop").run("main;parse", 9).run("main;store", round == 150 ? 100 : 1);
  Profile profile = script.profile();
  CHECK(spikes_in(profile).size() == 1);
  profile.statistics = {"perf"};
  CHECK(spikes_in(profile).empty());
}

TEST_CASE("a pool whose threads each get a little busier has one burst") {
  Script script("cpu");
  for (int worker = 0; worker < 10; ++worker) {
    script.thread(fmt::format("worker {}", worker))
        .wait("", 10 * worker)
        .run("work;serve", 2000 - 10 * worker, 0.01);
    script.run("work;serve", 500, 0.2).run("work;serve", 2500, 0.01);
  }
  CHECK(spikes_in(script.profile()) == Words{"burst serve 2.00+0.50 worker 0x10"});
}

TEST_CASE("threads that stall on one lock are one spike") {
  Script script("wall");
  for (const char* name : {"north", "south"}) {
    serve_until(script.thread(name), 1000);
    serve_until(script.wait("main;handle" + in_lock, 250), 4000);
  }
  const Profile profile = script.profile();
  CHECK(spikes_in(profile) == Words{"stall __pthread_mutex_lock 1.00+0.25 northx2"});
  CHECK(circumstances_of(records_of(profile, find_spikes(profile)).at(0)) == "called by handle, sleeping in futex");
}

TEST_CASE("one slow fsync among many is found even where it lies across two files") {
  Script script("wall");
  for (int commit = 0; commit < 800; ++commit)
    script.thread("log")
        .run("main;format", 1)
        .wait("main;commit;__fsync;[disk wait in fsync: /log]", commit == 400 ? 300 : 4);
  const Words expected = {"stall commit 2.00+0.30 logx1"};
  CHECK(spikes_in(script.profile()) == expected);
  Merger merger;
  for (const Span& span : {Span{INT64_MIN, 2100 * millisecond}, Span{2100 * millisecond, INT64_MAX}}) {
    Profile part = script.profile();
    select_spans(part, {span});
    merger.add(part);
  }
  CHECK(spikes_in(merger.take()) == expected);
}

TEST_CASE("a slow fsync that is many brief waits is one stall") {
  Script script("wall");
  for (int commit = 0; commit < 800; ++commit) {
    script.thread("log").run("main;format", 1);
    for (int part = 0; part < (commit == 400 ? 75 : 1); ++part)
      script.run("main;commit;__fsync", 1).wait("main;commit;__fsync;[disk wait in fsync: /log]", 3);
  }
  CHECK(spikes_in(script.profile()) == Words{"stall commit 2.00+0.30 logx1"});
}

TEST_CASE("a collection stands for the stalls that it causes") {
  Script script("wall");
  serve_until(script.thread("shop"), 1500);
  serve_until(script.wait("main;handle;poll_safepoint" + in_lock, 200), 4000);
  const std::string parked = "start;__sem_wait;[sleeping in futex]";
  script.thread("GC Thread#0").wait(parked, 1500);
  script.thread("GC Thread#0", {{"activity", "gc"}}).run("start;__FullGCTask::work;__mark", 200);
  script.thread("GC Thread#0").wait(parked, 2300);
  CHECK(spikes_in(script.profile()) == Words{"gc __FullGCTask::work 1.50+0.20 GC Thread#0x2"});
  CHECK(find_collections(script.profile()) == std::vector<Span>{{1500 * millisecond, 1700 * millisecond}});
}

TEST_CASE("a gap in a busy thread's CPU time is a stall unless a filter has made it") {
  Script script("cpu");
  script.thread("shop")
      .run("main;serve", 2000)
      .wait("", 400)
      .run("main;serve", 2000)
      .run("main;other", 300)
      .run("main;serve", 1000);
  Profile profile = script.profile();
  CHECK(spikes_in(profile) == Words{"change other 4.40+0.30 shopx1", "stall [off CPU] 2.00+0.40 shopx1"});
  select(profile, {.focus = {Pattern("serve")}});
  CHECK(spikes_in(profile).empty());
}

TEST_CASE("steady work has no spikes however it is mixed") {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Script script(seed % 2 == 0 ? "cpu" : "wall");
    const double mean = std::array{1.0, 4.0, 10.0}.at(seed % 3);
    const auto length = [&] { return 1 + static_cast<int>(std::exponential_distribution(1 / mean)(random)); };
    while (script.thread("shop").now() < 6000) {
      script.run(fmt::format("main;route{};step{}", random() % 4, random() % 3), length());
      if (random() % 3 == 0) script.wait("main;save" + in_lock, length());
    }
    CHECK(spikes_in(script.profile()).empty());
  }
}

TEST_CASE("requests that come at random to a pool make no spikes") {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Script script(seed % 2 == 0 ? "cpu" : "wall");
    const auto length = [&](double mean) {
      return 1 + static_cast<int>(std::exponential_distribution(1 / mean)(random));
    };
    for (unsigned worker = 0; worker <= seed % 4; ++worker) {
      while (script.thread(fmt::format("worker {}", worker)).now() < 6000)
        script.wait("work;pthread_cond_wait;[sleeping in futex]", length(40)).run("work;serve", length(8));
    }
    CHECK(spikes_in(script.profile()).empty());
  }
}

TEST_CASE("phases and delays and rests and a program's start are no spikes") {
  Script script("wall");
  script.thread("phases").run("main;load", 90);
  while (script.now() < 6000) script.run("main;read", 400).run("main;sort", 200).run("main;write", 100);
  serve_until(script.thread("delayed"), 3000);
  serve_until(script.be_queued("main;handle;rare", 300), 4000);
  serve_until(script.wait(asleep, 200), 6000);
  while (script.thread("server").now() < 6000)
    script.run("loop;reply", 9).wait("loop;epoll_wait;[sleeping in epoll_wait]", script.now() == 3009 ? 900 : 1);
  CHECK(spikes_in(script.profile()).empty());
}

TEST_CASE("the steps of a job that never does the same twice are no spikes") {
  Script script("cpu");
  script.thread("compiler")
      .run("main;load", 500)
      .run("main;parse", 900)
      .run("main;check", 1500)
      .run("main;emit", 700);
  CHECK(spikes_in(script.profile()).empty());
}

TEST_CASE("a spike is still found once time has got coarse") {
  Profile profile = with_refreshes("cpu").profile();
  Timeline& timeline = profile.timeline.value();
  SliceBudget(60).enforce(timeline.slices, timeline.grain);
  timeline.sort();
  REQUIRE(timeline.grain >= 200 * millisecond);
  const std::vector<Spike> spikes = find_spikes(profile);
  REQUIRE(spikes.size() == 2);
  CHECK(spikes[0].name == "refresh");
  CHECK(spikes[0].start == 7 * one_second);
  CHECK(spikes[0].length() == 400 * millisecond);
}

TEST_CASE("the timeline's report draws activity and lists the spikes") {
  const Profile profile = with_refreshes("cpu").profile();
  const Words lines = test::split(write_timeline(profile, 1, 10, {Style::Kind::text, 70}), '\n');
  CHECK(lines.at(2) == "shop (100)               30%  ▂▂▂▂▂▂▂▂█▃▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂▂█▆▂▂▂▂▂▂▂▂▂▂");
  CHECK(lines.at(3) == "spikes                                2                   11");
  CHECK(lines.at(4) == "                              |0s       |2.5s     |5s       |7.5s");
  CHECK_HAS(lines.back(), "--from 7.000s --to 7.400s");

  const auto json = nlohmann::json::parse(write_timeline(profile, 1, 1, {Style::Kind::json}));
  CHECK(json.at("started") == "2027-01-15T08:00:00.000000Z");
  CHECK(json.at("spikes_left_out") == 1);
  const auto& spike = json.at("spikes").at(0);
  CHECK((spike.at("start_s") == 7 && spike.at("duration_s") == 0.4 && spike.at("thread") == "shop" &&
         spike.at("name") == "refresh"));
  CHECK(json.at("threads").at(0).at("running").at(70) == 1);
}

}  // namespace
}  // namespace sampler::output
