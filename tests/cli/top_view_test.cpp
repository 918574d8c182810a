#include "cli/top/view.h"
#include "tests/support/catch.h"
#include "tests/support/script.h"

namespace sampler::cli {
namespace {

using namespace std::chrono_literals;

struct TopScreen {
  explicit TopScreen(const std::string& mode) : view("Processes that match 'shop'", mode) {}

  void add(const test::Script& script, const std::optional<output::Statistics>& statistics = {}) {
    output::Profile profile = script.profile();
    profile.statistics = statistics;
    totals.add(ThreadTotals(profile, 1s));
  }

  std::string after(std::initializer_list<int> keys) {
    for (const int key : keys) {
      view.press(key);
      view.lines(12, 120);
    }
    view.update(totals);
    std::string text;
    for (const Screen::Line& line : view.lines(12, 120)) text += line.text + "\n";
    return text;
  }

  RecentTotals totals;
  TopView view;
};

constexpr int escape_key = 27;

TEST_CASE("top lists the processes once there are several and goes into each") {
  TopScreen top("cpu");
  test::Script script("cpu");
  script.thread("web", {{"pid", "7"}, {"title", "shop: web"}}).run("main;render", 200);
  top.add(script);
  CHECK_HAS(top.after({}), "*self");

  script.thread("db", {{"pid", "8"}, {"process", "shopdb"}}).run("main;sort", 300);
  script.thread("log", {{"pid", "8"}, {"process", "shopdb"}, {"cpu_mode", "kernel"}}).run("main;write", 900);
  top.add(script, output::Statistics{.duration_s = 2, .queued_s = 1});
  const std::string list = top.after({});
  CHECK_HAS(list, "'shop', 2 processes, 3 threads\n");
  CHECK_HAS(list, "80% of a core (56% of it kernel), 50% queued\n");
  CHECK_HAS(list,
            "  75.0%   60%   75.0%        8  shopdb                          write\n"
            "  25.0%   20%       -        7  shop: web                       render\n");

  const std::string functions = top.after({Screen::down, '\n'});
  CHECK(functions.starts_with("shop: web (7), 1 thread\nLast 2 s: 400 samples, 20% of a core\n"));
  CHECK_HAS(functions, " 100.0%  100.0%  render\n");
  const std::string threads = top.after({escape_key, Screen::up, 't'});
  CHECK_HAS(threads, "  75.0%  log (102) ");
  CHECK(threads.find("web") == std::string::npos);
  CHECK(top.after({'\n'}).starts_with("shopdb (8), thread log (102)\n"));
  CHECK(top.after({escape_key}) == threads);
  CHECK(top.after({escape_key}) == list);
  CHECK_HAS(top.after({'l'}), "  25.0%   25.0%  render\n");
}

TEST_CASE("top in wall mode ranks processes by their CPU time and shows the time in the queue") {
  TopScreen top("wall");
  test::Script script("wall");
  for (const char* name : {"north", "south"})
    script.thread(name, {{"pid", "7"}, {"process", "idler"}}).wait("main;[sleeping]", 1000);
  script.thread("starved", {{"pid", "8"}, {"process", "starved"}}).queue("main", 700).run("main", 300);
  top.add(script);
  const std::string list = top.after({});
  CHECK_HAS(list, "of wall time, 30% of a core, 70% queued\n");
  CHECK_HAS(list, "hottest function\n  33.3%   30% ");
}

TEST_CASE("top keeps a bounded number of processes and all of their time") {
  RecentTotals totals;
  for (int round = 0; round < 30; ++round) {
    test::Script script("cpu");
    script.thread("make", {{"pid", "1"}, {"title", round == 0 || round == 29 ? "sh" : "make"}}).run("main", 5);
    for (int child = 0; child < 100; ++child)
      script.thread("cc", {{"pid", std::to_string(2 + 100 * round + child)}}).run("main", 1);
    totals.add(ThreadTotals(script.profile(), 1s));
  }
  const ThreadTotals& whole = totals.whole();
  CHECK(whole.processes.size() <= ThreadTotals::most_processes);
  CHECK(whole.processes.at("1").title == "make");
  CHECK(ThreadTotals::sum_of(whole.threads_of("1")).samples == 150);
  CHECK(ThreadTotals::sum_of(whole.threads_of("")).samples == 3150);
}

}  // namespace
}  // namespace sampler::cli
