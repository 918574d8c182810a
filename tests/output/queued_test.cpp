#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "output/format.h"
#include "output/formats/folded.h"
#include "output/query/selection.h"
#include "output/timeline/spikes.h"
#include "output/timeline/timeline_writer.h"
#include "output/timeline/triggers.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/script.h"

namespace sampler::output {
namespace {

// It runs for `running` ms after each wait of `queued` ms for a core.
void contend(test::Script& script, const std::string& stack, int until, int queued, int running) {
  while (script.now() < until) script.queue(stack, queued).run(stack, running);
}

void serve_lightly(test::Script& script, int until) {
  while (script.now() < until) script.run("main;handle", 1).wait("main;nanosleep;[sleeping in nanosleep]", 3);
}

test::Words events_in(const test::Script& script) {
  test::Words lines;
  for (const Spike& spike : find_spikes(script.profile())) {
    lines.push_back(fmt::format("{} {} {:.1f}+{:.1f} x{}", name_of(spike.kind), spike.name, in_seconds(spike.start),
                                in_seconds(spike.length()), spike.threads.size()));
  }
  return lines;
}

TEST_CASE("time in the queue is shown apart and is no use of a core") {
  test::Script script("wall");
  contend(script.thread("shop"), "main;epoll_wait", 2000, 3, 1);
  Profile profile = script.profile();
  select(profile, {.no_idle = true});
  CHECK(write_folded(profile, {.by = Key::state}) == "queued 1500\nrunning 500\n");

  const test::Words lines = test::split(write_timeline(profile, 1, 10, {Style::Kind::text, 40}), '\n');
  CHECK(lines.at(2) == "shop (100)               25%  ▂▂▂▂▂▂▂▂▂▂");
  CHECK(lines.at(3) == "  queued                 75%  ▆▆▆▆▆▆▆▆▆▆");
  const auto json = nlohmann::json::parse(write_timeline(profile, 1, 10, {Style::Kind::json}));
  CHECK(json.at("running").at(5) == 0.25);
  CHECK(json.at("queued").at(5) == 0.75);
  CHECK(json.at("threads").at(0).at("queued").at(5) == 0.75);

  const auto firefox = nlohmann::json::parse(format_named("firefox")->write(profile, {}));
  const std::vector<std::int64_t> used = firefox.at("threads").at(0).at("samples").at("threadCPUDelta");
  CHECK(std::accumulate(used.begin(), used.end(), std::int64_t{0}) == 500'000);

  for (const double cores : {0.2, 0.5}) {
    Triggers triggers({{Condition::Kind::cpu, 200 * millisecond, cores, "cpu"}}, 2 * one_second);
    triggers.add(profile);
    CHECK((triggers.waiting() != nullptr) == (cores < 0.25));
  }
}

TEST_CASE("a burst on a shared core is a burst") {
  const int queued = GENERATE(3, 6);
  test::Script script("wall");
  serve_lightly(script.thread("shop"), 2000);
  contend(script, "main;refresh", 2600, queued, 4);
  serve_lightly(script, 6000);
  CHECK(events_in(script) == test::Words{"burst refresh 2.0+0.6 x1"});
}

TEST_CASE("a stall is found in a thread that often queues") {
  test::Script script("wall");
  contend(script.thread("shop"), "main;serve", 2000, 2, 2);
  script.wait("main;save;__fsync;[disk wait in fsync: /log]", 400);
  contend(script, "main;serve", 6000, 2, 2);
  CHECK(events_in(script) == test::Words{"stall save 2.0+0.4 x1"});
}

TEST_CASE("threads that are starved or throttled for a while have one spike of that kind") {
  const auto [queued, running] = GENERATE(std::pair(9, 1), std::pair(80, 20));
  test::Script script("wall");
  script.thread("spinner").run("main;spin", 3000);
  contend(script, "main;spin", 4000, queued, running);
  script.run("main;spin", 4000);
  serve_lightly(script.thread("server"), 3000);
  contend(script, "main;handle", 4000, queued, running);
  serve_lightly(script, 8000);
  CHECK(events_in(script) == test::Words{"queued [waiting for a core] 3.0+1.0 x2"});
}

TEST_CASE("queueing that is steady or random or brief is no spike") {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto length = [&](double mean) {
      return 1 + static_cast<int>(std::exponential_distribution(1 / mean)(random));
    };
    test::Script script("wall");
    contend(script.thread("throttled"), "main;spin", 8000, 80, 20);
    while (script.thread("crowded").now() < 8000)
      script.queue("main;spin", length(2.0 * seed)).run("main;spin", length(8));
    script.thread("delayed").run("main;spin", 4000).queue("main;spin", 200).run("main;spin", 3800);
    CHECK(events_in(script).empty());
  }
}

}  // namespace
}  // namespace sampler::output
