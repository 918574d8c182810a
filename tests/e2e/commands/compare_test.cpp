#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"

namespace sampler::test {
namespace {

std::string library_job_of(int passes) {
  return fmt::format("{} 500 {}", build("targets/library_job.cpp", {"c++", "-std=c++20", "-O2", "-g"}), passes);
}

TEST_CASE("compare blames the own function whose work in the standard library has grown") {
  const Scratch folder;
  const Result result =
      sampler({"compare", "echo noise; " + library_job_of(2500), library_job_of(6000), "--json"}, {folder.path()});
  INFO(result.err << result.out);
  CHECK(result.status == 1);
  const nlohmann::json answer = nlohmann::json::parse(result.out);
  CHECK(answer["base"]["runs"] >= 3);
  REQUIRE(answer["blamed"].size() == 1);
  CHECK(answer["blamed"][0]["name"] == "shop::count_words");
  CHECK(answer["blamed"][0]["call"].get<std::string>().starts_with("std::map<std::__cxx11::basic_string<char"));
  const std::string comment = read_file(folder / "sampler-compare/comment.md");
  CHECK(comment.starts_with("**fail**: `shop::count_words` grew by"));
  CHECK_HAS(comment, "in its call to `std::map<…>::operator[]`, at `library_job.cpp:17`");
  CHECK_HAS(comment, "| slower | `shop::count_words` |");
  CHECK_HAS(read_file(folder / "sampler-compare/diff.html"), "leafBases");
  CHECK(sampler({"diff", "sampler-compare/base", "sampler-compare/new", "--fail-above", "5%"}, {folder.path()})
            .status == 1);
}

TEST_CASE("compare takes turns until its budget is spent") {
  const Scratch folder;
  std::filesystem::create_directories(folder / "out/base");
  write_text(folder / "out/base/200.pb.gz", "left by an earlier comparison");
  const Result result =
      sampler({"compare", "printf b >>order", "printf n >>order", "--time-budget", "3s", "-o", "out", "-F", "10"},
              {folder.path()});
  INFO(result.err << result.out);
  CHECK(result.status == 4);
  const std::string order = read_file(folder / "order");
  CHECK(order.substr(0, 4) == "bnnb");
  CHECK(order.size() % 2 == 0);
  CHECK_HAS(read_file(folder / "out/comment.md"), "--time-budget of 3 s had no room for more");
  CHECK(!std::filesystem::exists(folder / "out/base/200.pb.gz"));
}

TEST_CASE("compare gives no verdict if a command fails") {
  const Scratch folder;
  std::filesystem::create_directories(folder / "sampler-compare");
  write_text(folder / "sampler-compare/comment.md", "**pass**");
  const Result result = sampler({"compare", "true", "echo no such table >&2; exit 9"}, {folder.path()});
  CHECK(result.status == 3);
  CHECK_HAS(result.err, "run 1 of the new command ended with status 9, after printing 'no such table'");
  CHECK(!std::filesystem::exists(folder / "sampler-compare/comment.md"));
  CHECK(sampler({"compare", "true", "true", "--rate", "5"}).status == 2);
}

TEST_CASE("compare judges the runs that it has when it is told to stop") {
  const Scratch folder;
  Child comparison(
      {sampler_program(), "compare", "true", "if [ -e once ]; then touch twice; exec sleep 100; fi; touch once"},
      {folder.path()});
  wait_until("the second pair has begun", [&] { return std::filesystem::exists(folder / "twice"); });
  comparison.signal(SIGTERM);
  CHECK(comparison.wait().status == 4);
  CHECK_HAS(read_file(folder / "sampler-compare/comment.md"), "Each command had 1 run: it was interrupted.");
}

}  // namespace
}  // namespace sampler::test
