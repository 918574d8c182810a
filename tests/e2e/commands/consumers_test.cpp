// Our files in the programs that they are meant for, and Go's files in ours.
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "output/formats/pprof.h"
#include "tests/e2e/commands/page_profiles.h"
#include "tests/e2e/recording.h"
#include "tests/support/profiles.h"

namespace sampler::test {
namespace {

using Figures = std::map<std::string, std::pair<long long, long long>>;

// Self and total of each function, in the profile's own unit.
Figures by_go(const std::string& path, const std::string& unit) {
  Figures figures;
  const RE2 row(R"(\s*(\d+)\w*\s+\S+%\s+\S+%\s+(\d+)\w*\s+\S+%  (.*?)(?: \((?:partial-)?inline\))?)");
  const std::string table = output_of({"go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=9999",
                                       "-symbolize=none", "-unit=" + unit, path});
  for (const std::string& line : split(table, '\n')) {
    std::string name;
    std::pair<long long, long long> pair;
    if (RE2::FullMatch(line, row, &pair.first, &pair.second, &name) && pair.second > 0) figures[name] = pair;
  }
  return figures;
}

Figures by_sampler(const std::string& path) {
  Figures figures;
  const auto report = nlohmann::json::parse(output_of({sampler_program(), "report", path, "--json", "--top", "0"}));
  const auto amount = [&](double share) { return std::llround(share * report["weight"].get<double>()); };
  // Go has one row for a name: for the C library's clock_gettime together with the vdso's, which it calls.
  for (const auto& row : report["rows"]) {
    auto& [self, total] = figures[row["name"]];
    self += amount(row["self"]);
    total = std::max(total, amount(row["total"]));
  }
  return figures;
}

void run_in_browser(const std::string& script, const Scratch& folder, const std::string& browser) {
  const Result result = run({"env", "SAMPLER=" + sampler_program(), "BROWSER_UNDER_TEST=" + browser, "node",
                             source_path("browser/" + script)},
                            {folder.path()});
  INFO(result.out << result.err);
  CHECK(result.status == 0);
}

void write_inputs(const Scratch& folder) {
  // From pprof, speedscope reads no inlined calls.
  const Target target({build_target("split.c", {"-fno-inline"})});
  write_text(folder / "real.pb.gz", output::write_pprof(record_samples(target, 300).profile));
  write_text(folder / "hostile.pb.gz", output::write_pprof(hostile_profile()));
}

TEST_CASE("go tool pprof shows our totals for a merged file and for folded stacks") {
  require_program("go", "golang-go");
  const Scratch folder;
  write_inputs(folder);
  write_text(folder / "a.folded", "main;parse 60\nmain;parse;parse 5\nmain;worker 12 40\n");
  output_of(
      {sampler_program(), "convert", folder / "real.pb.gz", folder / "a.folded", "-o", folder / "merged.pb.gz"});
  CHECK(by_go(folder / "merged.pb.gz", "ns") == by_sampler(folder / "merged.pb.gz"));
  output_of({sampler_program(), "convert", folder / "a.folded", "-o", folder / "counts.pb.gz"});
  CHECK(by_go(folder / "counts.pb.gz", "count") ==
        Figures{{"main", {0, 105}}, {"parse", {65, 65}}, {"worker 12", {40, 40}}});
}

TEST_CASE("Go's own profiles give the figures that Go gives") {
  require_program("go", "golang-go");
  const Scratch folder;
  REQUIRE(run({build("targets/profiled/main.go", {"go", "build"})}, {folder.path()}).status == 0);
  for (const auto& [file, unit, function] : {std::tuple("cpu.pprof", "ns", "main.spin"),
                                             {"heap.pprof", "B", "main.hoard"},
                                             {"goroutine.pprof", "count", "main.main"}}) {
    const Figures expected = by_go(folder / file, unit);
    CAPTURE(file);
    CHECK(expected.contains(function));
    CHECK(by_sampler(folder / file) == expected);
    output_of({sampler_program(), "convert", folder / file, "-o", folder / "ours.pb.gz"});
    CHECK(by_go(folder / "ours.pb.gz", unit) == expected);
  }
}

TEST_CASE("lld lays functions out in our order") {
  require_program("clang", "clang");
  require_program("ld.lld", "lld");
  const Scratch folder;
  const Words compile = {
      "clang", "-O2", "-g", "-D_GNU_SOURCE", "-ffunction-sections", "-fuse-ld=lld", source_path("targets/job.c"),
      "-o"};
  const auto layout_of = [](const std::string& program, const Words& names) {
    Words found;
    for (const std::string& line : split(output_of({"nm", "-n", program}), '\n')) {
      if (std::ranges::count(names, split(line, ' ').back()) > 0) found.push_back(split(line, ' ').back());
    }
    return found;
  };
  output_of(compile + Words{folder / "before"});
  output_of({sampler_program(), "run", "-o", folder / "job.order", "--", folder / "before", "100", "20000"});
  const Words order = split(read_file(folder / "job.order"), '\n');
  REQUIRE(order.size() >= 6);
  CHECK(order.front() == "checksum");
  output_of(compile +
            Words{folder / "after", "-Wl,--fatal-warnings,--symbol-ordering-file=" + folder / "job.order"});
  CHECK(layout_of(folder / "before", order) != order);
  CHECK(layout_of(folder / "after", order) == order);
}

TEST_CASE("clang applies our sample profile", "[long]") {
  require_program("clang++", "clang");
  const Scratch folder;
  const Words compiler = {"clang++", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling"};
  const std::string profile = folder / "job.afdo.txt";
  output_of({sampler_program(), "run", "-o", profile, "--", build("targets/json_job.cpp", compiler), "200"});
  const Result result =
      run(compiler + Words{"-Werror", "-fprofile-sample-use=" + profile, "-Rpass-analysis=sample-profile",
                           "-Rpass=sample-profile", "-fno-caret-diagnostics", "-S",
                           source_path("targets/json_job.cpp"), "-o", "-"});
  REQUIRE(result.status == 0);
  CHECK(result.out.find(".text.hot.") != std::string::npos);
  const auto count = [&](const std::string& words) {
    return std::ranges::count_if(split(result.err, '\n'),
                                 [&](const std::string& line) { return line.find(words) != std::string::npos; });
  };
  // Only a record whose function, line offset and block all fit is applied.
  const RE2 record(R"( +[\d.]+: \d+( .*)?)");
  const auto records = std::ranges::count_if(split(read_file(profile), '\n'),
                                             [&](const std::string& line) { return RE2::FullMatch(line, record); });
  CHECK(records > 100);
  CHECK(count("samples from profile") > records / 2);
  CHECK(count("to match profiling context") > 10);
}

void test_page_in(const std::string& browser) {
  const Scratch folder;
  write_inputs(folder);
  output::Profile later = timed_profile();
  later.started += std::chrono::hours(48);
  output::Profile with_events = timed_profile();
  add_events(with_events);
  for (const auto& [name, profile] : {std::pair("large", large_profile(100'000)),
                                      {"awkward", awkward_profile()},
                                      {"timed", timed_profile()},
                                      {"later", later},
                                      {"events", with_events},
                                      {"starved", starved_profile()},
                                      {"million", million_profile()}})
    write_text(folder / (name + std::string(".pb.gz")), output::write_pprof(profile));
  run_in_browser("page.mjs", folder, browser);
}

TEST_CASE("the flame graph works in Chromium") {
  require_browser();
  test_page_in("chromium");
}

TEST_CASE("the flame graph works in Firefox") {
  require_browser();
  require_program("firefox-esr", "firefox-esr");
  test_page_in("firefox");
}

TEST_CASE("speedscope shows our totals") {
  require_browser();
  const Scratch folder;
  write_inputs(folder);
  run_in_browser("speedscope.test.mjs", folder, "chromium");
}

}  // namespace
}  // namespace sampler::test
