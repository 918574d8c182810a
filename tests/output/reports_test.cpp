#include <fmt/core.h>

#include "output/formats/folded.h"
#include "output/profile/frames.h"
#include "output/query/selection.h"
#include "output/reports/report_writer.h"
#include "tests/support/catch.h"

namespace sampler::output {
namespace {

const char* const shop =
    "main;serve;parse 500\nmain;serve;parse;parse;malloc 100\nmain;serve;render;malloc 300\nmain;store 100\n";

// "depth name self total" for each row.
std::string rows_of(const Profile& profile, const ReportOptions& options) {
  std::string text;
  for (const Row& row : make_report(profile, options).rows)
    text += fmt::format("{}{} {} {}\n", std::string(row.depth, ' '), row.name, row.self.weight, row.total.weight);
  return text;
}

Profile labelled() {
  Profile profile;
  profile.mappings = {{"/opt/shop"}, {"/lib/libc.so.6"}, {"[kernel]"}};
  profile.functions = {{"main", "", "main.cpp"},
                       {"shop::Cart::sum", "", "cart.h"},
                       {"read"},
                       {"pipe_read"},
                       {"[sleeping in read: pipe]"}};
  profile.locations = {{0, 1, {{1, 4}, {0, 12}}}, {1, 2, {{2}}}, {2, 0, {{3}}}, {std::nullopt, 0, {{4}}}};
  profile.label_sets = {
      {{"process", "shop"}, {"pid", "7"}, {"thread", "shop"}, {"tid", "7"}, {"state", "running"}},
      {{"process", "shop"}, {"pid", "7"}, {"thread", "io"}, {"tid", "8"}, {"state", "sleeping"}},
      {{"process", "shop"}, {"pid", "7"}, {"thread", "io"}, {"tid", "9"}, {"state", "running"}},
      {{"process", "aide"}, {"pid", "17"}, {"thread", "shop"}, {"tid", "17"}, {"state", "running"}}};
  profile.stacks = {{{0}, 0, 5, 5}, {{3, 2, 1, 0}, 1, 3, 3}, {{1, 0}, 2, 2, 2}, {{0}, 3, 1, 1}};
  return profile;
}

TEST_CASE("the flat view is cut by top and by threshold") {
  const Profile profile = read_folded(shop);
  CHECK(rows_of(profile, {}) ==
        "parse 500 600\nmalloc 400 400\nstore 100 100\nmain 0 1000\nserve 0 900\nrender 0 300\n");
  CHECK(rows_of(profile, {.cutoff = {1}}) == "parse 500 600\n");
  CHECK(rows_of(profile, {.cutoff = {32, 0.2}}) == "parse 500 600\nmalloc 400 400\n");
  CHECK(rows_of(profile, {.cutoff = {32, 0.7}, .by_total = true}) == "main 0 1000\nserve 0 900\n");
}

TEST_CASE("the tree shows the hottest branches to their ends") {
  const Profile profile = read_folded(shop);
  CHECK(rows_of(profile, {.cutoff = {2}, .view = View::tree}) ==
        "main 0 1000\n serve 0 900\n  parse 500 600\n   parse 0 100\n    malloc 100 100\n  render 0 300\n   malloc "
        "300 300\n");
  CHECK(rows_of(profile, {.cutoff = {0, 0.5}, .view = View::tree}) ==
        "main 0 1000\n serve 0 900\n  parse 500 600\n");
}

TEST_CASE("the callers view sees through recursion") {
  CHECK(rows_of(read_folded(shop), {.view = View::callers, .subject = Pattern("^(malloc|parse)$")}) ==
        "parse 500 600\n serve 500 600\n  main 500 600\n"
        "malloc 400 400\n render 300 300\n  serve 300 300\n   main 300 300\n parse 100 100\n  serve 100 100\n   "
        "main 100 100\n");
}

TEST_CASE("the callees view starts at a function and sees through its recursion") {
  const Profile profile =
      read_folded("main;walk;walk;visit 30\nmain;walk 10\nmain;sum;walk;visit;copy 20\nmain;sum 40\n");
  std::string rows;
  for (const Row& row : make_report(profile, {.view = View::callees, .subject = Pattern("^walk$")}).rows)
    rows += std::to_string(row.depth) + " " + row.name + " " + std::to_string(std::lround(row.self.weight)) + "/" +
            std::to_string(std::lround(row.total.weight)) + "; ";
  CHECK(rows == "0 walk 10/60; 1 visit 30/50; 2 copy 20/20; ");
}

TEST_CASE("a very deep tree is printed in proportion to its depth") {
  std::string stack;
  for (int depth = 0; depth < 50'000; ++depth) stack += "f;";
  CHECK(write_report(read_folded(stack + "g 1"), 1, {.view = View::tree}, {}).size() < 50'000 * 200);
}

TEST_CASE("each key groups by what it names") {
  const auto by = [](Key key) { return rows_of(labelled(), {{.by = key}}); };
  CHECK(by(Key::line).starts_with("shop::Cart::sum (cart.h:4) 6 11\n[sleeping in read: pipe] 3 3\nread 2 5\n"));
  CHECK(by(Key::file) == "cart.h 6 11\n[no file] 5 5\nmain.cpp 0 11\n");
  CHECK(by(Key::class_name) == "shop::Cart 6 11\n[no class] 5 11\n");
  CHECK(by(Key::module) == "shop 6 11\n[kernel] 3 3\nlibc.so.6 2 5\n");
  CHECK(by(Key::kind) == "native 8 11\nkernel 3 3\n");
  CHECK(by(Key::thread) == "shop 6 6\nio (8) 3 3\nio (9) 2 2\n");
  CHECK(by(Key::process) == "shop 10 10\naide 1 1\n");
  CHECK(by(Key::state) == "running 8 8\nsleeping 3 3\n");
  CHECK_THROWS_WITH(require_data(labelled(), Key::gc), "the profile has no data for --by gc");
  CHECK_THROWS_WITH(require_data(read_folded(shop), Key::line), "the profile has no data for --by line");
}

TEST_CASE("a class is the scope of a name in any language") {
  CHECK(scope_of("std::map<a::b, c>::find<d::e>") == "std::map<a::b, c>");
  CHECK(scope_of("ns::Set::operator<") == "ns::Set");
  CHECK(scope_of("ns::Pool::run(int)::{lambda()#1}::operator()") == "ns::Pool");
  CHECK(scope_of("(anonymous namespace)::Reader::read") == "(anonymous namespace)::Reader");
  CHECK(scope_of("<T as core::fmt::Debug>::fmt") == "<T as core::fmt::Debug>");
  CHECK(scope_of("net/http.(*conn).serve") == "net/http.(*conn)");
  CHECK(scope_of("Shop.Cart..ctor") == "Shop.Cart");
  CHECK(scope_of("libc.so.6+0x10").empty());
  CHECK(scope_of("main").empty());
}

TEST_CASE("filters choose threads by name or id and processes by id") {
  const auto weight_after = [](const Selection& selection) {
    Profile profile = labelled();
    select(profile, selection);
    return total_weight(profile);
  };
  CHECK(weight_after({.threads = {Pattern("^io")}}) == 5);
  CHECK(weight_after({.threads = {Pattern("^9$"), Pattern("^17$")}}) == 3);
  CHECK(weight_after({.process_ids = {"7"}}) == 10);
  CHECK(weight_after({.focus = {Pattern("^read")}, .ignore = {Pattern("pipe_read")}}) == 2);
  Profile folded = read_folded(shop);
  CHECK_THROWS_WITH(select(folded, {.process_ids = {"7"}}), "the profile has no data for --pid");
}

TEST_CASE("a share shows its error only where it matters") {
  CHECK(write_report(read_folded("main;a 600\nmain;b 400\n"), 0.5, {.cutoff = {2}}, {}) ==
        "1,000 samples; the filters kept 50.0% of the profile\n\n"
        "   self       total       self samples  function\n"
        "  60.0% \u00b13.0  60.0% \u00b13.0           600  a\n"
        "  40.0% \u00b13.0  40.0% \u00b13.0           400  b\n\n"
        "1 more row left out by --top or --threshold\n");
  CHECK(write_report(read_folded("a|b 6000000\nc 4000000\n"), 1, {}, {Style::Kind::markdown}) ==
        "10,000,000 samples\n\n| self | total | self samples | function |\n| --: | --: | --: | :-- |\n"
        "| 60.0% | 60.0% | 6,000,000 | `a\\|b` |\n| 40.0% | 40.0% | 4,000,000 | `c` |\n");
}

}  // namespace
}  // namespace sampler::output
