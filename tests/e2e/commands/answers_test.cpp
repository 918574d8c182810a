#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"
#include "tests/support/languages.h"
#include "tests/support/managed.h"

namespace sampler::test {
namespace {

class StoredRun {
 public:
  // `arguments` are those of `sampler record`.
  explicit StoredRun(const Words& arguments)
      : result_(sampler(Words{"record", "-o", path(), "--stats", folder_ / "stats"} + arguments)) {
    INFO(result_.err);
    REQUIRE(result_.status == 0);
  }

  std::string path() const { return folder_ / "run.pb.gz"; }
  const std::string& summary() const { return result_.err; }
  nlohmann::json statistics() const { return nlohmann::json::parse(read_file(folder_ / "stats")); }
  nlohmann::json rows(const Words& flags) const {
    return nlohmann::json::parse(output_of(Words{sampler_program(), "report", path(), "--json"} + flags))
        .at("rows");
  }

  void check_first_own_rows(const char* field, const std::string& pattern) const {
    const nlohmann::json first = rows({"--own-code", "--top", "5"});
    INFO(first.dump(1));
    CHECK(first.size() == 5);
    for (const nlohmann::json& row : first) CHECK(RE2::PartialMatch(row.value(field, ""), pattern));
  }

  // The text of the line that has most of that function's time.
  std::string hottest_line(const std::string& function, const Words& flags = {}) const {
    const nlohmann::json listing = rows(Words{"--source", function} + flags).at(0);
    INFO(listing.dump(1));
    CHECK(listing["source"] == "found");
    const nlohmann::json& lines = listing["lines"];
    return std::max_element(lines.begin(), lines.end(),
                            [](const auto& a, const auto& b) { return a["total"] < b["total"]; })
        ->at("text");
  }

 private:
  Scratch folder_;
  Result result_;
};

TEST_CASE("a program of templates leads from its summary to its line") {
  const bool has_debug_information = GENERATE(true, false);
  const StoredRun run(
      {"--", build("targets/library_job.cpp", {"c++", "-std=c++20", "-O2", has_debug_information ? "-g" : "-g0"}),
       "600", "6000"});
  run.check_first_own_rows("name", "^(shop::|main$)");
  CHECK(run.statistics()["hottest_own"][0]["name"] == "shop::count_words");
  CHECK_HAS(run.summary(), "own function, with the libraries that it calls");
  CHECK_HAS(run.summary(), "`sampler report " + run.path() + " --source shop::count_words`");
  if (!has_debug_information) {
    CHECK(run.rows({"--source", "count_words"})[0]["source"] == "no_lines");
    return;
  }
  CHECK_HAS(run.hottest_line("count_words"), "the line of the map");
  CHECK(run.rows({"--callees", "shop::count_words"})[1]["name"].get<std::string>().starts_with("std::map<"));
  CHECK(run.rows({"--own", "libc.so"})[0]["module"] == "libc.so.6");
  CHECK(run.rows({"--own-code", "--fold", "^shop::"})[0]["name"] == "main");
}

TEST_CASE("the first rows of own code are those of Redis") {
  require_program("redis-server", "redis-server");
  require_program("redis-benchmark", "redis-tools");
  const Scratch folder;
  const Child server({"redis-server", "--port", "0", "--unixsocket", folder / "socket", "--save", ""});
  wait_until("redis listens", [&] { return std::filesystem::exists(folder / "socket"); });
  const Child load(
      {"redis-benchmark", "-s", folder / "socket", "-q", "-n", "2000000000", "-r", "10000", "-t", "set"});
  server.wait_for_work(0.1);
  StoredRun({"-p", server.pid(), "-d", "1s"}).check_first_own_rows("module", "^redis-");
}

TEST_CASE("the first rows of own code are those of javac") {
  const Scratch folder;
  const StoredRun run(
      {"--", java_tool("java-17", "javac"), "-d", folder.path(), source_path("targets/managed/Tangle.java")});
  run.check_first_own_rows("name", R"(^com\.sun\.tools\.javac\.)");
}

TEST_CASE("the first rows of own code are those of a Flask application") {
  require_file("/usr/lib/python3/dist-packages/flask/app.py", "python3-flask");
  const StoredRun run({"--", program_of("python-3.11"), source_path("targets/managed/flask_shop.py")});
  run.check_first_own_rows("file", R"(flask_shop\.py$)");
  CHECK_HAS(run.hottest_line("page"), "render_template_string");
}

TEST_CASE("each runtime's functions have their source") {
  const std::string runtime =
      GENERATE("java-17", "node", "python-3.13", "ruby-4.0", "php-8.2", "dotnet-8", "mono", "go");
  CAPTURE(runtime);
  const bool is_csharp = runtime == "dotnet-8" || runtime == "mono";
  const Target target(
      runtime == "go" ? Words{build("targets/go/chain.go", {"go", "build"})}
      : is_csharp
          ? run_managed(runtime, build_managed(runtime, {runtime == "mono" ? "-debug" : "-debug:portable"})) +
                Words{"split"}
          : shop_target(runtime, "split"));
  target.wait_for_work(0.3);
  const StoredRun run({"-p", target.pid(), "-d", "0.5s"});
  const std::string line =
      run.hottest_line(runtime == "go" ? "main.middle" : "(?i)parse$", {"--source-dir", source_path("targets")});
  CHECK(RE2::PartialMatch(line, runtime == "go" ? R"(inlined\(cart\))" : R"((?i)spin\(6)"));
}

TEST_CASE("dump shortens long names unless it is full") {
  const Child target({build("targets/library_job.cpp", {"c++", "-std=c++20", "-O2", "-g"}), "1", "200000000000"});
  std::string text;
  wait_until("it is in the map", [&] {
    return (text = sampler({"dump", target.pid()}).out).find("std::map<") != std::string::npos;
  });
  CHECK_HAS(text, "std::map<…>::operator[] [inlined] (");
  wait_until("the whole name shows", [&] {
    return sampler({"dump", target.pid(), "--full"}).out.find("std::map<std::") != std::string::npos;
  });
}

}  // namespace
}  // namespace sampler::test
