#include "attach/linux/kernel/kernel_symbols.h"
#include "attach/linux/perf/event_periods.h"
#include "attach/linux/process/process_title.h"
#include "attach/linux/sampling/kernel_time.h"
#include "attach/linux/sampling/queue_meter.h"
#include "attach/linux/sampling/thinning.h"
#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a title tells processes apart and gives away no argument") {
  const auto [words, name, title] = GENERATE(table<std::string, std::string, std::string>({
      {"/usr/bin/python3|-u|-X|dev|/srv/billing.py|--password|secret", "python3", "python3 billing.py"},
      {"python3.12|-m|http.server|8000", "python3.12", "python3.12 -m http.server"},
      {"python3|/srv/search/main.py", "python3", "python3 search/main.py"},
      {"python3|./main.py", "python3", "python3 main.py"},
      {"python3|-c|connect('secret')", "python3", "python3 -c"},
      {"python3|-uc|secret", "python3", "python3 -c"},
      {"python3|-cprint(1)|secret", "python3", "python3 -c"},
      {"python3|-mcelery|secret", "python3", "python3 -m celery"},
      {"python3|-Wignore::ResourceWarning|tasks.py", "python3", "python3 tasks.py"},
      {"sh|-ce|mysql -psecret", "sh", "sh -c"},
      {"node|--eval=run()|secret", "node", "node --eval"},
      {"/usr/bin/app postgres://me:secret@db", "app", ""},
      {"worker 3 postgres://me:secret@db", "app", "worker 3"},
      {"worker 3 key=secret", "app", "worker 3"},
      {"bash|-lc|curl secret", "bash", "bash -c"},
      {"bash|-euo|pipefail|deploy.sh", "bash", "bash deploy.sh"},
      {"java|-Dkey=secret|-cp|a.jar:b.jar|com.shop.Main|secret", "java", "java com.shop.Main"},
      {"java|-Xmx1g|-jar|/opt/shop.jar", "java", "java shop.jar"},
      {"node|--require|trace|/srv/api/index.js", "node", "node api/index.js"},
      {"dotnet|exec|--depsfile|a.json|/app/Shop.dll", "dotnet", "dotnet Shop.dll"},
      {"nginx: worker process||||", "nginx", "nginx: worker process"},
      {"nginx: master process /usr/sbin/nginx -g daemon off;", "nginx", "nginx: master process /usr/sbin/nginx"},
      {"postgres: shop orders 10.0.0.9(4312) UPDATE", "postgres", "postgres: shop orders 10.0.0.9(4312)"},
      {"postgres: checkpointer ||", "postgres", "postgres: checkpointer"},
      {"/opt/my app/very-long-program-name|--token=secret", "very-long-progr", "very-long-program-name"},
      {"/opt/chrome --type=renderer --token=a/secret", "chrome", ""},
      {"/usr/bin/mysql|-psecret", "mysql", ""},
      {"", "zombie", ""},
      {"||", "odd", ""},
  }));
  std::string line = words;
  std::ranges::replace(line, '|', '\0');
  CHECK(process_title(line, name) == title);
}

TEST_CASE("a kernel address is named only inside a function") {
  const KernelSymbols symbols(
      "ffffffff81000100 T __x64_sys_read\nffffffff81000100 T sys_read\nffffffff810001f0 t __pfx_copy\n"
      "ffffffff81000200 t copy.isra.0\nffffffff81000300 T _etext\nffffffff81100000 D jiffies\n"
      "ffffffffc0000040 t xfs_iget\t[xfs]\nffffffffc0100000 t nft_do\t[nf_tables]\n");
  CHECK(symbols.name_at(0xffffffff81000110) == "sys_read");
  CHECK(symbols.name_at(0xffffffff81000210) == "copy");
  CHECK(symbols.name_at(0xffffffffc0000080) == "xfs_iget");
  for (const std::uint64_t address :
       {0x10UL, 0xffffffff810001f8, 0xffffffff81000400, 0xffffffffc0002000, 0xffffffffc0200000})
    CHECK(symbols.name_at(address) == "[kernel]");
  CHECK(KernelSymbols("0000000000000000 T sys_read\n").is_empty());
}

TEST_CASE("lists of CPUs and offsets of clocks are read") {
  CHECK(parse_cpu_list("0-2,8\n") == std::vector{0, 1, 2, 8});
  for (const char* text : {"", "\n", "(null)\n", "0-x"}) CHECK(parse_cpu_list(text).empty());
  CHECK(parse_clock_offset("monotonic          -2 500000000\nboottime 7 0\n") == -1500ms);
  CHECK(parse_clock_offset("") == 0ms);
}

TEST_CASE("a new mapping takes the place of what it overlaps") {
  MemoryMap map = {{.start = 0x1000, .end = 0x5000, .inode = 1, .executable = true}};
  const Region patch = {.start = 0x2000, .end = 0x3000, .inode = 2, .executable = true};
  CHECK(replaces_code(map, patch));
  map_over(map, patch);
  CHECK(map == MemoryMap{{.start = 0x1000, .end = 0x2000, .inode = 1, .executable = true},
                         patch,
                         {.start = 0x3000, .end = 0x5000, .file_offset = 0x2000, .inode = 1, .executable = true}});
  CHECK_FALSE(replaces_code(map, patch));
  map_over(map, {.start = 0, .end = 0x6000});
  CHECK(map.size() == 1);
}

TEST_CASE("thinning keeps a snapshot for each period and favours none") {
  std::minstd_rand random(5);
  std::vector<int> kept(10);
  for (int round = 0; round < 3000; ++round) {
    std::vector<Snapshot> snapshots(kept.size());
    for (std::size_t index = 0; index < snapshots.size(); ++index) snapshots[index].time = Time(Duration(index));
    thin_out(snapshots, 3ms, 1ms, random);
    REQUIRE(snapshots.size() == 3);
    REQUIRE(std::ranges::is_sorted(snapshots, {}, &Snapshot::time));
    for (const Snapshot& snapshot : snapshots) ++kept[snapshot.time.time_since_epoch().count()];
  }
  for (const int count : kept) CHECK_NEAR(count, 900, 100);
}

TEST_CASE("no loop stays in step with the periods of an event") {
  const EventPeriods periods(1ms, 0.1);
  const double loop = GENERATE(0.5, 0.9, 0.965, 1.0, 1.035, 1.15, 1.93);
  std::minstd_rand random(1);
  constexpr int runs = 200;
  double squares = 0;
  for (int run = 0; run < runs; ++run) {
    Duration period = periods.usual;
    double in_part = 0;
    double all = 0;
    for (unsigned sample = 0; sample < 2000; ++sample) {
      if (sample % EventPeriods::samples_per_draw == 0) period = periods.draw_widely(period, random);
      const double length = std::chrono::duration<double, std::milli>(period).count();
      all += length;
      in_part += std::fmod(all / loop + run / double{runs}, 1) < 0.3 ? length : 0;
    }
    squares += std::pow(in_part / all - 0.3, 2);
  }
  // Samples at random moments would be 1 point off. Periods within 5% would be up to 3.
  CHECK(std::sqrt(squares / runs) < 0.02);
}

TEST_CASE("new tasks get a short period only while brief ones do much of the work") {
  BirthPeriod births(EventPeriods(10ms, 0.1));
  Time now = Time() + 100s;
  const auto pass = [&](Duration long_work, int brief_tasks) {
    births.note_sample(long_work);
    for (int task = 0; task < brief_tasks; ++task) births.note_exit(4ms);
    births.update(now += 500ms);
    return births.period();
  };
  CHECK(pass(500ms, 3) == 10ms);
  CHECK(pass(0ms, 100) == 1ms);
  for (int round = 0; round < 10; ++round) pass(500ms, 0);
  CHECK(births.period() == 10ms);
  CHECK(EventPeriods(1ms, 0.1).shortest == 200us);
  CHECK(EventPeriods(1ms, 0.001).shortest == 10ms);
  CHECK(EventPeriods(200us, 1).shortest == 100us);
  CHECK(EventPeriods(50us, 1).shortest == 50us);
}

TEST_CASE("the stops that count as the kernel's add up to its own count") {
  const int likely_in_ten = GENERATE(0, 3, 10);
  KernelTime kernel(true);
  int taken = 0;
  int taken_unlikely = 0;
  for (int stop = 0; stop < 5000; ++stop) {
    kernel.note({.system_cpu = stop * 3 / 100 * 10ms}, Time() + stop * 1ms);
    const bool is_likely = stop % 10 < likely_in_ten;
    const bool is_taken = kernel.takes(1ms, is_likely);
    taken += is_taken ? 1 : 0;
    taken_unlikely += is_taken && !is_likely ? 1 : 0;
  }
  CHECK_NEAR(taken, 1500, 50);
  if (likely_in_ten > 0) CHECK(taken_unlikely == 0);
  CHECK(kernel.is_large());
}

TEST_CASE("a long wait for a core is counted as it goes and only once") {
  const Time start = Time() + 1s;
  const SchedStat before = {5ms, 1ms, 3};
  QueueMeter meter;
  CHECK(meter.note_counters({}, before, start) == 1ms);
  CHECK(meter.note_runnable(start + 9ms) == 0ms);
  const Duration early = meter.note_runnable(start + 500ms);
  CHECK(early > 450ms);
  CHECK(early + meter.note_counters(before, {6ms, 601ms, 4}, start + 601ms) == 600ms);
}

}  // namespace
}  // namespace sampler::attach
