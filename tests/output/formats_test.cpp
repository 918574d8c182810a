#include <random>

#include "output/base/error.h"
#include "output/base/text.h"
#include "output/format.h"
#include "output/formats/folded.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/reports/report.h"
#include "tests/support/catch.h"
#include "tests/support/toolchain.h"

namespace sampler::output {
namespace {

using namespace std::chrono_literals;

// tests/output/stored/version-1.pb.gz holds exactly this. Neither may ever change.
Profile version_1_profile() {
  Profile profile = {{"wall", "nanoseconds"}, 1'000'000, 1'700'000'000s, 2s};
  profile.mappings = {{"/opt/shop", "ab12", 0x1000, 0x3000, 0x1000}};
  profile.functions = {{"main", "main", "shop.cpp", 10},
                       {"Cart::sum", "_ZN4Cart3sumEv", "cart.h", 3},
                       {"walk;step", "walk"},
                       {"[incomplete]"}};
  profile.locations = {{0, 0x1010, {{1, 4, 2}, {0, 12}}}, {0, 0x2000, {{2}}}, {std::nullopt, 0, {{3}}}};
  profile.label_sets = {
      {{"process", "shop"},
       {"pid", "7"},
       {"thread", "io 1"},
       {"tid", "8"},
       {"state", "sleeping"},
       {"wait", "read"}},
      {{"process", "shop"}, {"pid", "7"}, {"thread", "shop"}, {"tid", "7"}, {"state", "running"}}};
  profile.stacks = {
      {{0}, 0, 2, 2'400'000}, {{0}, 1, 1, 1'200'000}, {{1, 1, 0}, 1, 3, 3'000'000}, {{1, 2}, 1, 1, 1'400'000}};
  profile.statistics = {.engine = "ptrace",
                        .mode = "wall",
                        .ended_by = "duration",
                        .pid = 7,
                        .period_s = 0.001,
                        .duration_s = 2,
                        .sampled_s = 0.008,
                        .samples = 7,
                        .complete_stacks = 6,
                        .unnamed_frames = 1,
                        .ticks = 2000,
                        .missed_ticks = 3,
                        .threads = 2,
                        .processes = 1,
                        .stops = 5,
                        .spared_stops = 4,
                        .refused_stops = 9,
                        .stop_us_p50 = 16.5,
                        .stop_us_p99 = 40,
                        .held_s = 0.0001,
                        .profiler_cpu_s = 0.1,
                        .restarted_calls = 11,
                        .shortened_calls = 12};
  return profile;
}

TEST_CASE("folded stacks are merged and sorted with counts from their time") {
  const Profile profile = version_1_profile();
  CHECK(write_folded(profile, {}) ==
        "[incomplete];walk:step 1\nmain;Cart::sum 4\nmain;Cart::sum;walk:step;walk:step 3\n");
  CHECK(write_folded(profile, {true, true, Key::line}) ==
        "shop;io 1;main (shop.cpp:12);Cart::sum (cart.h:4) 2\n"
        "shop;shop;[incomplete];walk:step 1\n"
        "shop;shop;main (shop.cpp:12);Cart::sum (cart.h:4) 1\n"
        "shop;shop;main (shop.cpp:12);Cart::sum (cart.h:4);walk:step;walk:step 3\n");
}

TEST_CASE("pprof loses nothing") {
  CHECK(read_pprof(write_pprof(version_1_profile())) == version_1_profile());
  CHECK(read_pprof(write_pprof({})) == Profile());
}

TEST_CASE("a stored profile of format version 1 opens whole") {
  CHECK(read_pprof(test::read_file(test::source_path("output/stored/version-1.pb.gz"))) == version_1_profile());
}

// The same goes for tests/output/stored/version-1-managed.pb.gz.
Profile version_1_managed_profile() {
  Profile profile = version_1_profile();
  profile.functions[0] = {"Shop.Cart.Sum", "Shop.Cart::Sum", "Cart.cs", 10, "managed", "osr", "Shop.Cart", "shop"};
  profile.label_sets[0].insert({{"gc", "gen2"}, {"activity", "gc"}, {"appdomain", "north"}});
  Statistics& statistics = *profile.statistics;
  statistics.runtimes = {".NET 8.0.15"};
  statistics.gc_collections = {7, 3, 1};
  statistics.gc_pause_s = 0.25;
  statistics.gc_longest_pause_s = 0.125;
  statistics.activity_s = {{"gc", 0.5}};
  statistics.exceptions = {{"Shop.OutOfStockException", 4}};
  statistics.contentions = 5;
  statistics.contention_s = 1.5;
  statistics.lost_runtime_events = 2;
  statistics.rejected_jit_records = 6;
  return profile;
}

TEST_CASE("a stored profile with managed code opens whole") {
  CHECK(read_pprof(test::read_file(test::source_path("output/stored/version-1-managed.pb.gz"))) ==
        version_1_managed_profile());
}

// And for tests/output/stored/version-2.pb.gz.
Profile version_2_profile() {
  Profile profile = version_1_managed_profile();
  profile.host = "shop-3";
  profile.statistics->trigger = "stall>200ms";
  profile.stacks[3].weight += 7;
  profile.timeline = {100'000,
                      0,
                      true,
                      {{0, 500'000'000}, {1'000'000'000, 2'500'000'000}},
                      {{{0, 2'400'000}, 2'400'000, 0, 2},
                       {{1'000'000, 2'000'000}, 1'000'000, 2, 1},
                       {{1'900'000, 3'100'000}, 1'200'000, 1, 1},
                       {{1'000'000'000, 1'004'000'000}, 2'000'000, 2, 2},
                       {{2'500'000'000, 2'500'000'000}, 1'400'007, 3, 1}}};
  return profile;
}

TEST_CASE("a stored profile of format version 2 opens whole") {
  CHECK(read_pprof(test::read_file(test::source_path("output/stored/version-2.pb.gz"))) == version_2_profile());
}

TEST_CASE("a profile of a later format version is refused by its number") {
  std::string bytes = gunzip(write_pprof(version_1_profile()));
  const std::string field = R"("sampler_format":)";
  bytes.at(bytes.find(field) + field.size()) = '9';
  CHECK_THROWS_WITH(read_pprof(bytes), "the profile has format version 9, and this sampler reads up to 2");
}

TEST_CASE("a damaged profile is refused or read safely") {
  const std::string packed = write_pprof(version_1_profile());
  CHECK_THROWS_AS(read_pprof(packed.substr(0, packed.size() / 2)), Error);
  CHECK_THROWS_AS(read_pprof("main;leaf 3\n"), Error);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = gunzip(packed);
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      hot_functions(read_pprof(bytes));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("recursion counts once in a function's total") {
  const std::vector<HotFunction> rows = hot_functions(version_1_profile());
  REQUIRE(rows.size() == 4);
  CHECK(rows[0] == HotFunction{"walk;step", 4.4e6 / 8e6, 4.4e6 / 8e6});
  CHECK(rows[1] == HotFunction{"Cart::sum", 3.6e6 / 8e6, 6.6e6 / 8e6});
}

TEST_CASE("the format follows the extension") {
  CHECK(format_of_path("a.PB.GZ")->name == "pprof");
  CHECK(format_of_path("a.prof.txt")->name == "folded");
  CHECK(format_of_path("a.gz") == nullptr);
  CHECK(format_of_path("a.afdo.txt")->name == "llvm-sample");
}

TEST_CASE("any bytes become text that a terminal only shows") {
  CHECK(printable("caf\u00e9 \U0001F600 a\\b") == "caf\u00e9 \U0001F600 a\\b");
  CHECK(printable("\x1b[2J\n\x7f\u009b") == R"(\x1b[2J\x0a\x7f\x9b)");
  CHECK(printable("cut\xe2\x82") == "cut\uFFFD\uFFFD");
  CHECK(printable("\xc0\xaf\xed\xa0\x80") == "\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD");
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    REQUIRE(printable(printable(bytes)) == printable(bytes));
  }
}

}  // namespace
}  // namespace sampler::output
