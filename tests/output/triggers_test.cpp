#include "output/timeline/triggers.h"

#include "output/formats/pprof.h"
#include "output/query/selection.h"
#include "tests/support/catch.h"
#include "tests/support/script.h"

namespace sampler::output {
namespace {

using Moments = std::vector<int>;

const Condition busy_cpu = {Condition::Kind::cpu, 200 * millisecond, 0.8, "cpu>80%"};
const Condition long_stall = {Condition::Kind::stall, 200 * millisecond, 0, "stall>200ms"};

// In milliseconds. The recording comes in parts of 100 ms.
Moments onsets_in(const test::Script& script, const Condition& condition, Moments* written = nullptr) {
  const Profile whole = script.profile();
  Triggers triggers({condition}, 2 * one_second);
  Moments onsets;
  for (Nanoseconds start = 0; start < whole.duration.count(); start += 100 * millisecond) {
    Profile part = whole;
    select_spans(part, {{start, start + 100 * millisecond}});
    triggers.add(read_pprof(write_pprof(part)));
    if (const auto onset = triggers.take_due()) {
      onsets.push_back(static_cast<int>(onset->time / millisecond));
      if (written != nullptr) written->push_back(static_cast<int>(start / millisecond) + 100);
    }
  }
  return onsets;
}

TEST_CASE("a profile is due each time that the CPU gets busy and soon after it is calm again") {
  test::Script script("cpu");
  script.thread("shop")
      .run("main", 1000, 0.25)
      .run("main", 300)
      .run("main", 1700, 0.25)
      .run("main", 3000)
      .run("main", 500, 0.25);
  Moments written;
  CHECK(onsets_in(script, busy_cpu, &written) == Moments{1140, 3140});
  CHECK(written == Moments{1900, 4200});
}

TEST_CASE("CPU use that hovers at the limit begins once and that of all threads counts") {
  test::Script script("cpu");
  for (int round = 0; round < 8; ++round) script.thread("north").run("main", 300, 0.6).run("main", 300, 0.45);
  CHECK(onsets_in(script, busy_cpu).empty());
  script.thread("south").run("main", 4800, 0.3);
  CHECK(onsets_in(script, busy_cpu).size() == 1);
}

TEST_CASE("a stall is one long wait for a lock or a disk") {
  const auto [wait, is_stall] = GENERATE(table<std::string, bool>({
      {"pthread_mutex_lock;[sleeping in futex]", true},
      {"fsync;[disk wait in fsync: /log]", true},
      {"flock;[sleeping in flock: /lock]", true},
      {"ObjectMonitor::enter;pthread_cond_timedwait;[sleeping in futex]", true},
      {"System.Threading.Monitor.Enter@;pthread_cond_wait;[sleeping in futex]", true},
      {"save@/app/shop.py;sem_wait;[sleeping in futex]", true},
      {"take@/app/shop.py;Condition.wait@/usr/lib/python3.11/threading.py;sem_wait;[sleeping in futex]", false},
      {"pthread_cond_wait;[sleeping in futex]", false},
      {"nanosleep;[sleeping in nanosleep]", false},
      {"read;[sleeping in read: socket]", false},
  }));
  CAPTURE(wait);
  test::Script script("wall");
  script.thread("stuck from the start").wait("main;" + wait, 3000);
  for (script.thread("shop").run("main", 50); script.now() < 1000;) script.wait("main;" + wait, 50);
  script.run("main", 30).wait("main;" + wait, 470).run("main", 1500);
  CHECK(onsets_in(script, long_stall) == (is_stall ? Moments{1230} : Moments{}));
}

TEST_CASE("time in the queue for a core is no use of the CPU") {
  test::Script script("wall");
  const Profile part = script.thread("shop").run("main", 1500).profile();
  for (const int used : {600, 1400}) {
    Triggers triggers({busy_cpu}, 2 * one_second);
    triggers.add(part, std::chrono::milliseconds(used));
    CHECK(triggers.take_due().has_value() == (used == 1400));
  }
}

TEST_CASE("a saturated loop that is seldom seen at its wait stalls only inside one call") {
  test::Script script("wall");
  for (int round = 0; round < 12; ++round) {
    script.thread("redis").run("main;loop;epoll_wait", 1);
    for (int turn = 0; turn < (round % 3 == 0 ? 30 : 10); ++turn)
      script.run("main;loop;flush", 9).run("main;loop;read", 1);
  }
  const int start = script.run("main;loop;epoll_wait", 1).run("main;loop;flush", 50).now();
  script.run("main;loop;read;keys", 300).run("main;loop;epoll_wait", 1500);
  CHECK(onsets_in(script, long_stall) == Moments{start + 200});
}

TEST_CASE("a handler that polls for a peer is away from its event loop") {
  test::Script script("wall");
  const std::string at_loop = "main;select;[sleeping in select]";
  while (script.thread("worker").now() < 1000) script.run("main;handle", 10).wait(at_loop, 40);
  script.wait("main;handle;call_backend;recv;poll;[sleeping in poll]", 300).wait(at_loop, 1500);
  CHECK(onsets_in(script, long_stall) == Moments{1200});
}

TEST_CASE("a thread that is stalled for good hides no later stall") {
  const std::string locked = "main;pthread_mutex_lock;[sleeping in futex]";
  test::Script script("wall");
  script.thread("stuck").run("main", 100).wait(locked, 5900);
  script.thread("shop").run("main", 2000).wait(locked, 400).run("main", 1600).wait(locked, 400).run("main", 1600);
  CHECK(onsets_in(script, long_stall) == Moments{300, 2200, 4200});
}

TEST_CASE("a stall is a long time away from an event loop") {
  const auto [at_loop, has_loop] = GENERATE(table<std::string, bool>({
      {"epoll_wait;[sleeping in epoll_wait]", true},
      {"__poll;[sleeping in poll]", true},
      {"runtime.netpoll;[sleeping in epoll_pwait]", false},
      {"nanosleep;[sleeping in nanosleep]", false},
  }));
  CAPTURE(at_loop);
  test::Script script("wall");
  while (script.thread("shop").now() < 1000) script.run("main;handle", 20).wait("main;" + at_loop, 30);
  script.run("main;handle", 150)
      .wait("main;handle;nanosleep;[sleeping in nanosleep]", 150)
      .wait("main;" + at_loop, 1500);
  CHECK(onsets_in(script, long_stall) == (has_loop ? Moments{1200} : Moments{}));
}

}  // namespace
}  // namespace sampler::output
