#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "output/formats/folded.h"
#include "output/gate/diff_writer.h"
#include "output/reports/report_writer.h"
#include "tests/support/catch.h"

namespace sampler::output {
namespace {

// One frame of a function called `run`.
struct RunFrame {
  std::string module;
  std::string file;
  std::uint32_t start_line = 0;
  std::string kind;
  std::string assembly;
  Weight samples = 1000;
};

Profile profile_of_runs(const std::vector<RunFrame>& frames) {
  Profile profile = {{}, millisecond};
  profile.label_sets = {{}};
  for (const RunFrame& frame : frames) {
    const auto index = static_cast<Index>(profile.stacks.size());
    profile.mappings.push_back({frame.module});
    profile.functions.push_back({"run", "", frame.file, frame.start_line, frame.kind, "", "", frame.assembly});
    profile.locations.push_back({index, index, {{index, frame.start_line}}});
    profile.stacks.push_back({{index}, 0, static_cast<std::uint64_t>(frame.samples), frame.samples * millisecond});
  }
  return profile;
}

RunFrame script(const std::string& file, Weight samples = 1000) { return {file, file, 1, "managed", "", samples}; }

std::string titles_of(const std::vector<RunFrame>& frames) {
  const Profile profile = profile_of_runs(frames);
  std::vector<std::string> titles;
  for (const Row& row : make_report(profile, {}).rows) titles.push_back(qualified(row.name, row.home));
  return fmt::to_string(fmt::join(titles, ", "));
}

std::string findings_of(const std::vector<RunFrame>& base, const std::vector<RunFrame>& now) {
  RunCollector collector;
  collector.add(Side::base, profile_of_runs(base));
  collector.add(Side::changed, profile_of_runs(now));
  const Runs runs = collector.take();
  std::vector<std::string> rows;
  for (const Comparison::Row& row : Comparison(runs, {}).rows({}))
    rows.push_back(fmt::format("{} {:+.1f}", qualified(row.name, row.home), row.self.growth));
  return fmt::to_string(fmt::join(rows, ", "));
}

TEST_CASE("functions of one name are told apart by as little as it takes") {
  CHECK(titles_of({{"[kernel]"}, {"/lib/libc.so.6", "futex.c", 5}}) == "run (kernel), run (libc.so.6)");
  CHECK(titles_of({{"/shop", "src/a.c", 5}, {"/shop", "src/b.c", 9}}) == "run (a.c), run (b.c)");
  CHECK(titles_of({script("/app/cart/jobs.py"), script("/app/mail/jobs.py"), script("/app/main.py")}) ==
        "run (cart/jobs.py), run (mail/jobs.py), run (main.py)");
  CHECK(titles_of({{"[jit]", "a.js", 1, "managed"}, {"[jit]", "b.js", 1, "managed"}}) == "run (a.js), run (b.js)");
  CHECK(titles_of({{"[jit]", "a.js", 1, "managed"}, {"/bin/node"}}) == "run (a.js), run (node)");
  CHECK(titles_of({{"[jit]", "", 0, "managed", "Cart"}, {"[jit]", "", 0, "managed", "Mail"}}) ==
        "run (Cart), run (Mail)");
}

TEST_CASE("one function stays one") {
  const auto [why, frames] = GENERATE(table<std::string, std::vector<RunFrame>>({
      {"precompiled, then compiled again",
       {{"/Shop.dll", "", 0, "managed", "Shop"}, {"[jit]", "Cart.cs", 3, "managed", "Shop"}}},
      {"a tier with no lines", {{"[jit]", "Cart.java", 3, "managed"}, {"[jit]", "", 0, "managed"}}},
      {"a script that was freed", {script("/app/a.js"), script("[freed script]")}},
      {"a cold part with no lines", {{"/shop", "a.c", 5}, {"/shop"}}},
      {"lines in an included file", {{"/shop", "a.c", 5}, {"/shop", "cases.def", 5}}},
      {"inlined into two modules", {{"/shop", "../a.h", 5}, {"/libcart.so", "/usr/include/a.h", 5}}},
      {"overloads", {{"/shop", "a.cpp", 5}, {"/shop", "a.cpp", 50}}},
      {"a library in two containers", {{"/one/libc.so.6"}, {"/two/libc.so.6"}}},
      {"merged with folded stacks", {script("/app/a.py"), {}}},
  }));
  INFO(why);
  CHECK(titles_of(frames) == "run");
}

TEST_CASE("a function that is inlined into two modules is said to be in neither") {
  const Profile profile = profile_of_runs({{"/shop", "a.h", 5}, {"/libcart.so", "a.h", 5}});
  const Home home = make_report(profile, {}).rows.at(0).home;
  CHECK(home.module.empty());
  CHECK(home.file == "a.h");
}

TEST_CASE("only text for people has the qualifier") {
  const Profile profile = profile_of_runs({script("/app/a.py", 3), script("/app/b.py", 1)});
  CHECK(write_folded(profile, {}) == "run 4\n");
  for (const View view : {View::flat, View::tree}) {
    CHECK(write_report(profile, 1, {.view = view}, {}).ends_with("  run (b.py)\n"));
    const auto row =
        nlohmann::json::parse(write_report(profile, 1, {.view = view}, {Style::Kind::json}))["rows"][0];
    CHECK(row["name"] == "run");
    CHECK(row["self"] == 0.75);
    CHECK(row["module"] == "a.py");
    CHECK(row["file"] == "/app/a.py");
  }
}

TEST_CASE("diff matches a function across folders, files and modules") {
  CHECK(findings_of({script("/old/cart/jobs.py"), script("/old/mail/jobs.py")},
                    {script("/new/cart/jobs.py"), script("/new/mail/jobs.py", 2000)}) ==
        "run (mail/jobs.py) +0.5, run (cart/jobs.py) +0.0");
  CHECK(findings_of({{"/shop-1", "/old/a.c", 5}}, {{"/shop-2", "/new/b.c", 9}}) == "run +0.0");
  CHECK(findings_of({{"/libcart.so.1"}, {"[kernel]"}}, {{"/libcart.so.2"}, {"[kernel]"}}) ==
        "run (kernel) +0.0, run (libcart.so.2) +0.0");
  CHECK(findings_of({script("/app/a.py")}, {script("/app/a.py"), script("/app/b.py")}) ==
        "run (b.py) +1.0, run (a.py) +0.0");
}

TEST_CASE("diff matches a function across the runs of one side, if they lie in different folders") {
  const auto [base, now] =
      GENERATE(table<std::string, std::string>({{"aaa", "abb"}, {"abc", "aaa"}, {"ab", "cd"}}));
  RunCollector collector;
  for (const Side side : {Side::base, Side::changed}) {
    for (const char folder : side == Side::base ? base : now) {
      collector.add(side, profile_of_runs({script(fmt::format("/{}/cart/jobs.py", folder)),
                                           script(fmt::format("/{}/mail/jobs.py", folder), 3000)}));
    }
  }
  const Runs runs = collector.take();
  const Comparison comparison(runs, {});
  std::vector<std::string> rows;
  for (const Comparison::Row& row : comparison.rows({}))
    rows.push_back(fmt::format("{} {:+.1f}", qualified(row.name, row.home), row.self.growth));
  CAPTURE(base, now);
  CHECK(rows == std::vector<std::string>{"run (mail/jobs.py) +0.0", "run (cart/jobs.py) +0.0"});
}

}  // namespace
}  // namespace sampler::output
